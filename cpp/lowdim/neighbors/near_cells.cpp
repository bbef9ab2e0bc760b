#include "lowdim/neighbors/near_cells.hpp"

#include "lowdim/distance/nearest.hpp"
#include "lowdim/neighbors/group.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

// Benchmarks: queries, one-query.
constexpr Index most_in_batch = 512, first_items_per_neighbor = 32;
/// Measuring an item costs as much as reading the codes of a few for one query, and as a tile of many for a batch.
/// So signs may leave one in a few of any cell's items, and in all, some for each neighbour and one in many.
constexpr Index few_items = 8, many_items = 64, measured_per_neighbor = 16;

/// How many standard errors of an estimate are allowed for. At this rate they lose a fraction of what the cells do.
float errors_for(float effort) { return 1 + 4 * effort; }

class NearCellSearch {
public:
    NearCellSearch(const Pairs& pairs, const Cells& cells, Selves selves, std::span<const Id> queries, Index count)
        : pairs_(pairs),
          cells_(cells),
          queries_(queries),
          count_(count),
          group_(pairs, selves, queries, count, cells.coding),
          to_centres_(group_.bounds_to(cells.packed_centres)),
          homes_(queries.size()),
          picks_(cells.all.size() * queries.size()),
          counts_(cells.all.size()) {}

    /// Scans each query's nearest cells, up to this many items.
    void scan_first(Index items) {
        for (Id q = 0; q < group_.size(); ++q) {
            float* lower = to_centres_[q];
            const Id home = smallest_bound(lower, size());
            homes_[q] = {home, lower[home] + 2 * (group_.margin(q) + cells_.packed_centres.margins()[home])};
            for (Index taken = 0, cells = 0; taken < items && cells < size(); ++cells) {
                const Id cell = smallest_bound(lower, size());
                pick(cell, q);
                taken += std::ssize(cells_.all[cell].items);
                lower[cell] = scanned;
            }
        }
        scan_picks();
    }

    void scan_within(float effort, const Signs* signs) {
        std::vector<Id> near;
        for (Id q = 0; q < group_.size(); ++q) {
            checkpoint();
            Shortlist& shortlist = group_.shortlist(q);
            shortlist.thin_out();
            if (signs) shortlist.settle();
            near.clear();
            if (pairs_.keys() == Keys::products) find_by_products(q, effort, near);
            else find_by_planes(q, effort, near);
            if (signs) scan_signs(q, *signs, errors_for(effort), near);
            for (Id cell : near) pick(cell, q);
        }
        if (group_.size() > 1) return scan_picks();
        std::vector<const Cell*> picked;
        for (Id cell = 0; cell < size(); ++cell) {
            if (counts_[cell] > 0 && !cells_.all[cell].items.empty()) picked.push_back(&cells_.all[cell]);
        }
        group_.scan_alone(picked);
    }

    void write(NeighborLists out) { group_.write(out); }

private:
    static constexpr float scanned = float_infinity;
    struct Home {
        Id cell;
        float upper;  ///< At least the query's key to its centre.
    };

    Index size() const { return std::ssize(cells_.all); }

    void pick(Id cell, Id q) { picks_[cell * group_.size() + counts_[cell]++] = q; }

    /// As derived in cell_walk.hpp. An approximate search takes the clearances to be zero.
    void find_by_planes(Id q, float effort, std::vector<Id>& near) const {
        const auto [home, upper] = homes_[q];
        const float diameter = 2 * effort * std::sqrt(group_.limit(q));
        for (Id cell = 0; cell < size(); ++cell) {
            const float lower = to_centres_[q][cell], clearance = effort < 1 ? 0 : cells_.clearance[cell][home];
            const float separation = cells_.separation[home][cell] * (1 + 1e-5f) + 1e-18f;
            if (lower != scanned && !(lower - upper + clearance > diameter * separation)) near.push_back(cell);
        }
    }

    /// An item x of the cell with centre c has q.x <= q.c + |q| |x - c|.
    void find_by_products(Id q, float effort, std::vector<Id>& near) const {
        const float length = rounded_up(2 * effort * std::sqrt(pairs_.queries().squared_norm(queries_[q])));
        for (Id cell = 0; cell < size(); ++cell) {
            const float lower = to_centres_[q][cell];
            if (lower != scanned && !(lower - length * cells_.all[cell].radius > group_.limit(q))) near.push_back(cell);
        }
    }

    /// Settles the cells in which the signs leave few items to measure, and takes them out of `near`.
    void scan_signs(Id q, const Signs& signs, float errors, std::vector<Id>& near) {
        const Signs::Query query = signs.prepare(pairs_.queries(), queries_[q]);
        const float limit = group_.limit(q);
        Index allowed = measured_per_neighbor * count_;
        std::erase_if(near, [&](Id cell) {
            const std::vector<Id>& items = cells_.all[cell].items;
            const auto [smaller, larger] = std::minmax({group_.margin(q), cells_.packed_centres.margins()[cell]});
            const float key = to_centres_[q][cell] + smaller + larger;
            // The product of a long and a short vector is rounded away beside the long one's margin.
            const bool is_lost = pairs_.keys() == Keys::products && smaller < 1e-8f * larger;
            if (allowed < 0 || is_lost || !(key < float_infinity)) return false;
            const Index size = std::ssize(items);
            estimates_.resize(std::max(std::ssize(estimates_), round_up(size, SignVectors::block_size)));
            signs.estimate(query, cell, key, errors, estimates_.data());
            Index contenders = 0;
            for (Index first = 0; first < size; first += simd::lanes<float>)
                contenders += std::popcount(simd::at_most_bits(simd::load(&estimates_[first]), limit));
            allowed += size / many_items - std::min(contenders, size / few_items);
            if (contenders * few_items > size) return false;
            if (contenders > 0) group_.shortlist(q).offer_unbounded(estimates_.data(), size, items.data());
            return true;
        });
    }

    void scan_picks() {
        for (Id cell = 0; cell < size(); ++cell) {
            if (const Index count = std::exchange(counts_[cell], 0))
                group_.scan(cells_.all[cell], std::span(picks_).subspan(cell * group_.size(), count));
        }
    }

    const Pairs& pairs_;
    const Cells& cells_;
    std::span<const Id> queries_;
    Index count_;
    Group group_;
    Dense<float> to_centres_;
    std::vector<Home> homes_;
    Buffer<Id> picks_;  ///< Cell by cell, with room for every query.
    std::vector<Id> counts_;
    Buffer<float> estimates_;
};

}  // namespace

void search_near_cells(const Pairs& pairs, const Cells& cells, const Signs* signs, Selves selves, float effort,
                       NeighborLists out) {
    std::vector<Id> queries = consecutive({0, pairs.queries().size()});
    const Index batch = std::min(divide_up(std::ssize(queries), available_threads()), most_in_batch);
    // Cells are in a chain, so queries in the order of their homes share more of them.
    if (std::ssize(queries) > 4 * most_in_batch) {
        const std::vector<Id> homes = nearest_points(pairs.queries(), cells.centres);
        std::ranges::stable_sort(queries, {}, [&](Id query) { return homes[query]; });
    }
    parallel_for(Blocks(std::ssize(queries), batch), [&](Range block) {
        report_progress("Neighbours", block.begin, queries.size());
        NearCellSearch search(pairs, cells, selves, std::span(queries).subspan(block.begin, block.size()), out.count());
        search.scan_first(first_items_per_neighbor * out.count());
        search.scan_within(effort, signs);
        search.write(out);
    });
}

}  // namespace lowdim
