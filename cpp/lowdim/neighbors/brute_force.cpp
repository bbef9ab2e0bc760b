#include "lowdim/neighbors/brute_force.hpp"

#include "lowdim/distance/pair_tile.hpp"
#include "lowdim/kernels/rounding.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Calls `visit(items, keys)` for every block of items, with their keys to the block's queries.
template <class Visit>
void stream_items(const Pairs& pairs, Range queries, const char* stage, Visit&& visit) {
    report_progress(stage, queries.begin, pairs.queries().size());
    PairTile tile(pairs, queries);
    for (Range items : Blocks(pairs.items().size(), PairTile::height)) visit(items, tile.keys(items));
}

/// Counts, for a block of queries, the items that come before each of their targets.
class RankCounter {
public:
    RankCounter(const Pairs& pairs, Range queries, View<const Id> targets)
        : pairs_(pairs),
          queries_(queries),
          targets_(targets),
          keys_(targets.columns, queries.size()),
          low_(targets.columns, queries.size()),
          high_(targets.columns, queries.size()),
          ahead_(targets.columns, queries.size()) {
        for (Index place = 0; place < targets.columns; ++place) {
            for (Index q = 0; q < queries.size(); ++q) {
                const double key = keys_[place][q] = pairs.key(queries.begin + q, targets[q][place]);
                low_[place][q] = static_cast<float>(key * (1 - PairTile::accuracy));
                high_[place][q] = static_cast<float>(key * (1 + PairTile::accuracy));
            }
        }
    }

    /// Rounding to float32 keeps the order, and doubles the lanes. What it leaves tied is settled in float64.
    void add(Range items, View<const double> keys) {
        for (Range part : Blocks(queries_.size(), simd::lanes<float>)) {
            simd::Floats farthest = simd::load(high_[0] + part.begin);
            for (Index place = 1; place < targets_.columns; ++place)
                farthest = simd::max(farthest, simd::load(high_[place] + part.begin));
            simd::Floats near[PairTile::height];
            Index count = 0;
            for (Index r = 0; r < items.size(); ++r) {
                near[count] = simd::narrow(keys[r] + part.begin);
                count += simd::bits(near[count] <= farthest) != 0;
            }
            for (Index place = 0; place < targets_.columns; ++place) {
                const simd::Floats low = simd::load(low_[place] + part.begin),
                                   high = simd::load(high_[place] + part.begin);
                simd::Integers certain{}, possible{};
                for (Index r = 0; r < count; ++r) certain -= near[r] < low, possible -= near[r] <= high;
                simd::store(ahead_[place] + part.begin, simd::load(ahead_[place] + part.begin) + certain);
                simd::for_each_bit(simd::bits(certain != possible), [&](int lane) {
                    if (lane < part.size()) settle_ties(part.begin + lane, place, items, keys);
                });
            }
        }
    }

    Id rank(Index q, Index place, Id self) const {
        return ahead_[place][q] - (self >= 0 && comes_first(q, place, self, pairs_.key(queries_.begin + q, self)));
    }

private:
    void settle_ties(Index q, Index place, Range items, View<const double> keys) {
        for (Index r = 0; r < items.size(); ++r) {
            const float key = static_cast<float>(keys[r][q]);
            if (key >= low_[place][q] && key <= high_[place][q])
                ahead_[place][q] += comes_first(q, place, static_cast<Id>(items.begin + r), keys[r][q]);
        }
    }

    bool comes_first(Index q, Index place, Id item, double key) const {
        const Neighbor target{keys_[place][q], targets_[q][place]};
        return Neighbor{keeps_ties_ && key == target.key ? key : pairs_.key(queries_.begin + q, item), item} < target;
    }

    const Pairs& pairs_;
    const bool keeps_ties_ = PairTile::keeps_ties(pairs_);
    Range queries_;
    View<const Id> targets_;
    Dense<double> keys_;
    Dense<float> low_, high_;
    Dense<Id> ahead_;
};

}  // namespace

void brute_force_neighbors(const Pairs& pairs, Selves selves, NeighborLists out) {
    constexpr int lanes = simd::lanes<double>;
    const Index count = out.count();
    const bool keeps_ties = PairTile::keeps_ties(pairs);
    const auto exact = [&](Index query, Neighbor rough) { return Neighbor{pairs.key(query, rough.item), rough.item}; };
    parallel_for(PairTile::query_blocks(pairs), [&](Range queries) {
        std::vector<std::vector<Neighbor>> heaps(queries.size());
        Buffer<double> limits(round_up(queries.size(), lanes), -infinity);
        std::fill_n(limits.begin(), queries.size(), infinity);

        const auto offer = [&](Index q, Id item, double key) {
            std::vector<Neighbor>& heap = heaps[q];
            const bool full = std::ssize(heap) == count;
            if (item == selves[queries.begin + q]) return;
            // A tile's keys decide, unless they differ by no more than rounding.
            const auto nearer = [&](const Neighbor& a, const Neighbor& b) {
                if ((keeps_ties && a.key == b.key) ||
                    std::abs(a.key - b.key) > 2 * PairTile::accuracy * std::abs(a.key))
                    return a < b;
                return exact(queries.begin + q, a) < exact(queries.begin + q, b);
            };
            if (full && !nearer({key, item}, heap.front())) return;
            if (full) std::ranges::pop_heap(heap, nearer), heap.pop_back();
            heap.push_back({key, item});
            std::ranges::push_heap(heap, nearer);
            if (std::ssize(heap) == count)
                limits[q] = heap.front().key + 2 * PairTile::accuracy * std::abs(heap.front().key);
        };
        stream_items(pairs, queries, "Neighbours", [&](Range items, View<const double> tile) {
            for (Id item = static_cast<Id>(items.begin); item < items.end; ++item) {
                const double* keys = tile[item - items.begin];
                for (Index first = 0; first < queries.size(); first += lanes) {
                    simd::for_each_bit(simd::bits(~(simd::load(keys + first) > simd::load(&limits[first]))),
                                       [&](int lane) {
                                           if (first + lane < queries.size())
                                               offer(first + lane, item, keys[first + lane]);
                                       });
                }
            }
        });
        for (Index q = 0; q < queries.size(); ++q) {
            for (Neighbor& neighbor : heaps[q]) neighbor = exact(queries.begin + q, neighbor);
            std::ranges::sort(heaps[q], std::less{});
            for (Index place = 0; place < count; ++place) {
                out.set(queries.begin + q, place, heaps[q][place].item, pairs.distance(heaps[q][place].key));
            }
        }
    });
}

void neighbor_ranks(const Pairs& pairs, Selves selves, View<const Id> targets, View<Id> ranks) {
    parallel_for(PairTile::query_blocks(pairs), [&](Range queries) {
        RankCounter counter(pairs, queries, targets.row_block(queries));
        stream_items(pairs, queries, "Ranks", [&](Range items, View<const double> keys) { counter.add(items, keys); });
        for (Index q = 0; q < queries.size(); ++q) {
            for (Index place = 0; place < targets.columns; ++place)
                ranks[queries.begin + q][place] = counter.rank(q, place, selves[queries.begin + q]);
        }
    });
}

}  // namespace lowdim
