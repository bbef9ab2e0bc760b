#include "lowdim/neighbors/knots.hpp"

#include "lowdim/kernels/disjoint_sets.hpp"
#include "lowdim/neighbors/index.hpp"
#include "lowdim/neighbors/shortlist.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Below this share of a row's squared length, a key may be only the error of 8-bit codes.
constexpr double blur_of_codes = 1e-2;
constexpr Index pieces_at_once = 8;
/// A large knot gets all the threads. It gets a descent too, if its spread is at most a share of its centre's length.
constexpr Index large_knot = 8192;
constexpr double largest_spread_for_descent = 0.25;

struct Knot {
    std::vector<Id> members;
    /// Other rows, whose lists end among the members.
    std::vector<Id> visitors;
};

bool within_blur(const Pairs& pairs, Index row, double key) {
    return key < blur_of_codes * pairs.items().squared_norm(row);
}

/// The leaves of a descent cut a knot into pieces that never meet. So the sets of these rows are united by distance.
void unite_pieces(const Pairs& pairs, std::vector<Id> rows, DisjointSets& sets) {
    for (bool may_be_more = true; may_be_more;) {
        for (Id& row : rows) row = sets.root(row);
        std::ranges::sort(rows);
        rows.erase(std::ranges::unique(rows).begin(), rows.end());
        const Index size = std::ssize(rows), count = std::min(pieces_at_once, size - 1);
        if (count < 1) return;
        const CopiedRows<double> copied(pairs.items(), rows);
        const Rows pieces(copied.storage);
        Dense<Id> nearest(size, count);
        Dense<double> keys(size, count);
        NeighborIndex(metric_named("sqeuclidean"), {pieces}).graph({nearest, keys.view()});
        may_be_more = false;
        for (Index piece = 0; piece < size; ++piece) {
            Index place = 0;
            for (; place < count && within_blur(pairs, rows[piece], keys[piece][place]); ++place)
                sets.unite(rows[piece], rows[nearest[piece][place]]);
            may_be_more |= place == count;
        }
    }
}

/// Rows whose whole list is within the blur, with those that they list. Copies alone need no second search.
std::vector<Knot> find_knots(const Pairs& pairs, View<Id> lists) {
    const auto list_of = [&](Index row) { return std::span(lists[row], lists.columns); };
    std::vector<double> last_keys(lists.rows);
    parallel_for(blocks_by_cost(lists.rows, pairs.items().dimension()), [&](Range block) {
        for (Index row = block.begin; row < block.end; ++row) {
            const double key = pairs.key(row, list_of(row).back());
            last_keys[row] = within_blur(pairs, row, key) ? key : infinity;
        }
    });
    DisjointSets sets(lists.rows);
    std::vector<Id> crowded;
    for (Id row = 0; row < lists.rows; ++row) {
        if (row % 4096 == 0) checkpoint();
        if (last_keys[row] == infinity) continue;
        crowded.push_back(row);
        for (Id item : list_of(row)) sets.unite(row, item);
    }
    unite_pieces(pairs, crowded, sets);

    std::vector<Knot> knots;
    std::vector<Id> knot_of_root(lists.rows, -1), knot_of(lists.rows);
    for (Id row : crowded) {
        Id& number = knot_of_root[sets.root(row)];
        if (last_keys[row] > 0 && number < 0) number = static_cast<Id>(knots.size()), knots.emplace_back();
    }
    for (Id row = 0; row < lists.rows; ++row) knot_of[row] = knot_of_root[sets.root(row)];
    for (Id row = 0; row < lists.rows; ++row) {
        if (knot_of[row] >= 0) knots[knot_of[row]].members.push_back(row);
        else if (const Id met = knot_of[list_of(row).back()]; met >= 0) knots[met].visitors.push_back(row);
    }
    return knots;
}

/// Each row keeps the nearest of its list and of the members `found` for it.
void merge(const Pairs& pairs, std::span<const Id> rows, const Knot& knot, const Dense<Id>& found,
           NeighborLists graph) {
    parallel_for(blocks_by_cost(std::ssize(rows), graph.count() * pairs.items().dimension()), [&](Range block) {
        std::vector<Neighbor> candidates;
        for (Index r = block.begin; r < block.end; ++r) {
            candidates.clear();
            for (Index place = 0; place < graph.count(); ++place) {
                candidates.push_back({0, graph.items[rows[r]][place]});
                candidates.push_back({0, knot.members[found[r][place]]});
            }
            std::ranges::sort(candidates, {}, &Neighbor::item);
            candidates.erase(std::ranges::unique(candidates, {}, &Neighbor::item).begin(), candidates.end());
            write_nearest(pairs, rows[r], candidates, graph);
        }
    });
}

void search_knot(const Pairs& pairs, const Knot& knot, const DescentOptions& options, NeighborLists graph) {
    const Rows& rows = pairs.items();
    const Index dimension = rows.dimension(), size = std::ssize(knot.members);
    const Id anchor = knot.members[0];
    std::vector<double> origin(dimension);
    rows.read(anchor, origin.data());
    double squared_spread = 0;
    for (Id member : knot.members) squared_spread += pairs.key(anchor, member) / static_cast<double>(size);
    const double spread = std::sqrt(squared_spread);
    const std::vector<double> factor(dimension, std::ldexp(1.0, -std::ilogb(std::max(spread, 1e-150))));

    const CopiedRows<double> members(rows, knot.members), visitors(rows, knot.visitors);
    const Rows local_members(members.storage, origin, factor), local_visitors(visitors.storage, origin, factor);
    NeighborIndex index(metric_named("sqeuclidean"), {local_members});
    const auto mend = [&](std::span<const Id> queries, auto&& search) {
        if (queries.empty()) return;
        Dense<Id> found(std::ssize(queries), graph.count());
        Dense<float> distances(std::ssize(queries), graph.count());
        search(NeighborLists{found, distances.view()});
        merge(pairs, queries, knot, found, graph);
    };
    const bool descends =
        size >= large_knot && spread < largest_spread_for_descent * std::sqrt(rows.squared_norm(anchor));
    mend(knot.members, [&](NeighborLists out) {
        if (!descends || !index.descend(options, out)) index.graph(out);
    });
    mend(knot.visitors, [&](NeighborLists out) { index.query({local_visitors}, {}, 1, out); });
}

}  // namespace

void search_knots(const Pairs& pairs, const DescentOptions& options, NeighborLists graph) {
    std::vector<Knot> knots = find_knots(pairs, graph.items);
    const auto large = std::ranges::partition(knots, [](const Knot& k) { return std::ssize(k.members) < large_knot; });
    parallel_each(large.begin() - knots.begin(),
                  [&](Index place) { search_knot(pairs, knots[place], options, graph); });
    for (const Knot& knot : large) search_knot(pairs, knot, options, graph);
}

}  // namespace lowdim
