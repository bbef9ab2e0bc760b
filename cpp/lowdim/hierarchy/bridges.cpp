#include "lowdim/hierarchy/bridges.hpp"

#include "lowdim/distance/pair_tile.hpp"
#include "lowdim/neighbors/cell_walk.hpp"
#include "lowdim/neighbors/group.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

constexpr Index most_scouts = 512;
constexpr Id mixed = -1;

void try_link(const Pairs& pairs, const Forest& forest, Id row, Id item, Bridges& bridges) {
    const Id component = forest.components[row];
    const double core = std::max(forest.core_keys[row], forest.core_keys[item]);
    if (forest.components[item] == component || core > bridges.limit(component)) return;
    const auto [low, high] = std::minmax(row, item);
    bridges.offer(component, {std::max(core, pairs.key(low, high)), low, high});
}

/// What the forest knows of a cell's items, padded to whole vectors.
struct CellLabels {
    CellLabels() = default;
    CellLabels(const Cell& cell, const Forest& forest)
        : components(round_up(std::ssize(cell.items), simd::lanes<float>)),
          core_keys(components.size(), float_infinity) {
        for (Index place = 0; Id item : cell.items) {
            components[place] = forest.components[item];
            core_keys[place++] =
                forest.core_keys[item] < infinity ? rounded_down(forest.core_keys[item]) : float_infinity;
            only = place == 1 || only == forest.components[item] ? forest.components[item] : mixed;
        }
    }

    std::vector<Id> components;
    std::vector<float> core_keys;
    Id only = mixed;  ///< The component of all its items, if they share one.
};

/// Rows of one home that look for other components.
class Scouts : public PackedQueries {
public:
    Scouts(const Pairs& pairs, const Cells& cells, std::span<const CellLabels> labels, std::span<const Id> rows,
           const Forest& forest, Bridges& bridges)
        : PackedQueries(pairs, rows, cells.coding),
          pairs_(pairs),
          cells_(cells),
          labels_(labels),
          forest_(forest),
          bridges_(bridges) {}

    float limit(Index q) const {
        return std::min(rounded_up(bridges_.limit(forest_.components[query(q)])), std::numeric_limits<float>::max());
    }

    void scan(const Cell& cell, std::span<const Id> picks) {
        const CellLabels& labels = labels_[&cell - cells_.all.data()];
        foreign_.clear();
        for (Id q : picks) {
            if (forest_.components[query(q)] != labels.only) foreign_.push_back(q);
        }
        for_each_bounds(
            cell, foreign_, [](Id, Id) { return true; },
            [&](Id q, const Bounds& row) {
                const Id own = forest_.components[query(q)];
                float most = limit(q);
                for (Index first = 0; first < row.places.size(); first += simd::lanes<float>) {
                    const Index place = row.places.begin + first;
                    const unsigned near = simd::at_most_bits(
                        simd::max(simd::load(row.lower + first), simd::load(&labels.core_keys[place])), most);
                    if (near == 0) continue;
                    simd::for_each_bit(near & simd::bits(simd::load(&labels.components[place]) != own), [&](int lane) {
                        try_link(pairs_, forest_, query(q), cell.items[place + lane], bridges_);
                        most = limit(q);
                    });
                }
            });
    }

private:
    const Pairs& pairs_;
    const Cells& cells_;
    std::span<const CellLabels> labels_;
    const Forest& forest_;
    Bridges& bridges_;
    std::vector<Id> foreign_;
};

void search_by_cells(const Pairs& pairs, const Cells& cells, const Forest& forest, std::span<const Id> rows,
                     Bridges& bridges) {
    std::vector<CellLabels> labels(cells.all.size());
    parallel_each(std::ssize(labels), [&](Index cell) { labels[cell] = {cells.all[cell], forest}; });
    std::vector<Id> homes;
    for (Id row : rows) homes.push_back(cells.homes[row]);
    std::vector<std::vector<Id>> groups = groups_by_home(homes, std::ssize(cells.all), most_scouts);
    parallel_each(std::ssize(groups), [&](Index number) {
        std::vector<Id>& group = groups[number];
        for (Id& place : group) place = rows[place];
        const Id own = forest.components[group[0]];
        const bool are_one = std::ranges::all_of(group, [&](Id row) { return forest.components[row] == own; });
        Scouts scouts(pairs, cells, labels, group, forest, bridges);
        scouts.anchor_if_crowded(pairs);
        walk_cells(pairs.queries(), cells, cells.homes[group[0]], scouts,
                   [&](Id cell) { return !are_one || labels[cell].only != own; });
    });
}

/// A tile takes consecutive rows. Where few of them are wanted, those are measured pair by pair.
void search_by_tiles(const Pairs& pairs, const Forest& forest, std::span<const Id> rows, Bridges& bridges) {
    constexpr Index pairs_per_measurement = 16;
    const Index size = pairs.items().size();
    parallel_for(PairTile::query_blocks(pairs), [&](Range block) {
        const std::span own(std::ranges::lower_bound(rows, block.begin), std::ranges::lower_bound(rows, block.end));
        if (std::ssize(own) * pairs_per_measurement < block.size()) {
            for (Id row : own) {
                checkpoint();
                for (Id item = 0; item < size; ++item) try_link(pairs, forest, row, item, bridges);
            }
            return;
        }
        PairTile tile(pairs, block);
        for (Range items : Blocks(size, PairTile::height)) {
            checkpoint();
            const View<double> keys = tile.keys(items);
            for (Id row : own) {
                const double most = bridges.limit(forest.components[row]) * (1 + PairTile::accuracy);
                for (Index r = 0; r < items.size(); ++r) {
                    if (keys[r][row - block.begin] <= most)
                        try_link(pairs, forest, row, static_cast<Id>(items.begin + r), bridges);
                }
            }
        }
    });
}

}  // namespace

Bridges::Bridges(std::vector<Link> known) : links_(std::move(known)), limits_(links_.size()) {
    for (Index component = 0; const Link& link : links_) limits_[component++] = std::nextafter(link.height, -1.0);
}

void Bridges::offer(Id component, Link link) {
    if (link.height > limit(component)) return;
    const std::lock_guard lock(mutex_);
    if (link < links_[component]) links_[component] = link, limits_[component] = link.height;
}

void search_bridges(NeighborIndex& index, const Forest& forest, std::span<const Id> rows, Bridges& bridges) {
    if (const auto cells = index.cells()) search_by_cells(index.pairs(), *cells, forest, rows, bridges);
    else search_by_tiles(index.pairs(), forest, rows, bridges);
}

}  // namespace lowdim
