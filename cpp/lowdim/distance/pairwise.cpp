#include "lowdim/distance/pairwise.hpp"

#include "lowdim/distance/pair_tile.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Calls `store(items, queries, distances)` for every tile, or only for those that hold a pair with
/// item <= query.
template <class Store>
void for_each_tile(const Pairs& pairs, bool upper_triangle, Store&& store) {
    const Blocks query_blocks = PairTile::query_blocks(pairs);
    const Blocks segments(pairs.items().size(), 32 * PairTile::height);
    const Index tasks = query_blocks.count() * segments.count();
    parallel_each(tasks, [&](Index task) {
        report_progress("Distances", task, tasks);
        const Range queries = query_blocks[task / segments.count()];
        Range segment = segments[task % segments.count()];
        if (upper_triangle) segment.end = std::min(segment.end, queries.end);
        if (segment.size() <= 0) return;
        PairTile tile(pairs, queries);
        for (Range items : Blocks(segment, PairTile::height)) {
            const View<double> keys = tile.keys(items);
            for (Index r = 0; r < items.size(); ++r) pairs.to_distances(keys[r], queries.size());
            store(items, queries, keys);
        }
    });
}

}  // namespace

template <class T>
void pairwise_distances(const Pairs& pairs, bool symmetric, View<T> out) {
    touch_pages(out.data, out.rows * out.stride * sizeof(T));
    for_each_tile(pairs, symmetric, [&](Range items, Range queries, View<double> distances) {
        for (Index item = items.begin; item < items.end; ++item) {
            const Index skip = symmetric ? std::max<Index>(item - queries.begin, 0) : 0;
            const double* row = distances[item - items.begin];
            std::copy(row + skip, row + queries.size(), out[item] + queries.begin + skip);
        }
        for (Index query = queries.begin; symmetric && query < queries.end; ++query) {
            for (Index item = items.begin; item < std::min(items.end, query); ++item) {
                out[query][item] = static_cast<T>(distances[item - items.begin][query - queries.begin]);
            }
        }
    });
}

template <class T>
void condensed_distances(const Pairs& pairs, T* out) {
    const Index size = pairs.items().size();
    touch_pages(out, size * (size - 1) / 2 * sizeof(T));
    for_each_tile(pairs, true, [&](Range items, Range queries, View<double> distances) {
        for (Index item = items.begin; item < items.end; ++item) {
            const Index first = std::max(item + 1, queries.begin);
            const double* row = distances[item - items.begin];
            std::copy(row + first - queries.begin, row + queries.size(),
                      out + item * (2 * size - item - 1) / 2 + (first - item - 1));
        }
    });
}

std::vector<double> listed_distances(const Pairs& pairs, std::span<const Id> queries, std::span<const Id> items) {
    std::vector<double> distances(queries.size());
    parallel_for(blocks_by_cost(std::ssize(queries), 16 + pairs.items().row_cost()), [&](Range block) {
        for (Index pair = block.begin; pair < block.end; ++pair)
            distances[pair] = pairs.distance(pairs.key(queries[pair], items[pair]));
    });
    return distances;
}

template void pairwise_distances(const Pairs&, bool, View<float>);
template void pairwise_distances(const Pairs&, bool, View<double>);
template void condensed_distances(const Pairs&, float*);
template void condensed_distances(const Pairs&, double*);

}  // namespace lowdim
