#include "lowdim/neighbors/descent.hpp"

#include "lowdim/kernels/buckets.hpp"
#include "lowdim/neighbors/join.hpp"
#include "lowdim/neighbors/knots.hpp"
#include "lowdim/neighbors/leaves.hpp"
#include "lowdim/neighbors/probe.hpp"
#include "lowdim/neighbors/shortlist.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

using Entry = CandidateLists::Entry;

/// Up to this intrinsic dimension, the exact search is as fast. Benchmark: knn-50.
constexpr double largest_exact_dimension = 5;
constexpr Index cells_fetched_at_once = 2048;
/// The shares of the allowed misses that the coding and the leaves may cause, and that may be given up to measure
/// fewer candidates.
constexpr double misses_for_coding = 0.3, misses_for_leaves = 0.7, misses_for_finalists = 0.1;
/// Where there are knots, both kinds of row get less than the allowed rate of misses, so that the whole is within it.
constexpr double misses_outside_knots = 0.75, misses_in_knots = 0.4;
/// The rows to which a leaf is the nearest; the leaves of which a row is an insider, and the fewest and most that it is
/// in. More would find less than a round of descent does in the time. Benchmarks: knn-embed, knn-million.
constexpr Index leaf_size = 96, inner_leaves = 2, fewest_leaves = 4, most_leaves = 16;
/// A round that finds less than this share of the missing neighbours is followed by a wider one.
constexpr double least_progress = 0.15;
/// The exact search estimates a pair in a fraction of the time, and may rule out most of them.
constexpr double share_of_exact_work = 0.125;

/// How many neighbours to join, if the leaves missed so many times more than they may. Fitted to the same benchmarks.
Index reach_for(double excess) { return round_up(std::max<Index>(static_cast<Index>(9 * std::sqrt(excess)), 16), 8); }

/// Spare places make up for the errors of the estimates. They cost little beside the products of long rows.
Index list_width(Index count, Index dimension) {
    return round_up(count + std::max<Index>(count / 8, dimension > 128 ? 12 : 6), 8);
}

/// Long blocks, since threads that work near each other contend for the same lists.
Blocks far_apart(Index size) { return Blocks(size, divide_up(size, 32 * available_threads())); }

Coding roughest_coding(const Probe& probe, Index dimension, double allowed_misses) {
    if (bytes_are_faster(dimension) && probe.share_displaced_by(Int8Coding{}) <= allowed_misses) return Int8Coding{};
    return probe.share_displaced_by(Int16Coding{}) <= allowed_misses ? Coding(Int16Coding{}) : Float32Coding{};
}

/// The fewest of its leaves that a row must be in, for the probed rows to meet all but a share of their neighbours.
Index leaves_needed(const Leaves& leaves, const Probe& probe, double allowed_misses) {
    const Index most = leaves.of_rows.rows();
    const auto rank_of_meeting = [&](Id insider, Id other) {
        for (Index rank = 0; rank < most; ++rank) {
            for (Index inner = 0; inner < std::min(inner_leaves, most); ++inner) {
                if (leaves.of_rows[rank][other] == leaves.of_rows[inner][insider]) return rank;
            }
        }
        return most;
    };
    std::vector<Index> ranks{0};
    for (Index r = 0; r < probe.size(); ++r) {
        for (Id item : probe.wanted(r))
            ranks.push_back(std::min(rank_of_meeting(probe.row(r), item), rank_of_meeting(item, probe.row(r))));
    }
    const auto last = ranks.end() - 1 - static_cast<Index>(allowed_misses * static_cast<double>(ranks.size()));
    std::ranges::nth_element(ranks, last);
    return std::min(std::max(*last + 1, fewest_leaves), most);
}

/// Rows are renumbered leaf by leaf, so that neighbours lie near each other in memory. Copies keep their order.
class Descent {
public:
    Descent(const Rows& rows, const Probe& probe, double allowed_misses, Index count, Index width)
        : dimension_(rows.dimension()),
          coding_(roughest_coding(probe, dimension_, misses_for_coding * allowed_misses)),
          lists_(0, width) {
        const auto [insiders, outsiders] = [&] {
            const Leaves leaves(rows, coding_, std::max<Index>(leaf_size, 2 * count), most_leaves);
            return fill_leaves(leaves, leaves_needed(leaves, probe, misses_for_leaves * allowed_misses));
        }();

        codes_ = PackedRows(rows, order_, coding_, Holds::estimates);
        lists_ = CandidateLists(rows.size(), width);
        join_leaves(insiders, outsiders);
    }

    /// The pairs estimated so far.
    double work() const { return work_; }
    Index width() const { return lists_.width(); }

    /// Joins each row's `reach` nearest neighbours with the rows that have it among theirs. Those may be very many, so
    /// they come in parts. Leaving some out would starve the rows whose neighbours are all hubs.
    void descend(Index reach) {
        const Dense<Entry> forward = take_nearest(reach);
        const Buckets<Entry> reverse(size(), [&](auto&& visit) {
            for (Id source = 0; source < size(); ++source) {
                if (source % 4096 == 0) checkpoint();
                for (Entry entry : std::span(forward[source], reach))
                    visit(CandidateLists::item_of(entry), static_cast<Entry>(source) << 1 | (entry & 1));
            }
        });
        work_ += parallel_sum(far_apart(size()), [&](Range block) {
            const Index longest = 2 * reach;
            Joiner joiner(codes_, dimension_, coding_, lists_, reach + longest);
            std::vector<Entry> circle;
            Index pairs = 0;
            for (Index row = block.begin; row < block.end; ++row) {
                if (row % 16 == 0) checkpoint();
                circle.assign(forward[row], forward[row] + reach);
                std::erase(circle, CandidateLists::vacant);
                const Index own = std::ssize(circle);
                for (Entry entry : reverse[row]) {
                    simd::Integers known{};
                    for (Index first = 0; first < reach; first += simd::lanes<Entry>)
                        known |= (simd::load(forward[row] + first) ^ entry) <= 1;
                    if (simd::bits(known) != 0) continue;
                    if (std::ssize(circle) == own + longest) {
                        checkpoint();
                        pairs += joiner.join(circle), circle.resize(own);
                    }
                    circle.push_back(entry);
                }
                pairs += joiner.join(circle);
            }
            return static_cast<double>(pairs);
        });
    }

    void widen(Index width) { lists_ = lists_.widened(width); }

    /// The probe's recall if the first 0, 1, 2... candidates of each row were measured.
    std::vector<double> recalls(const Probe& probe, Index count) const {
        std::vector<Id> numbers(size());
        for (Id number = 0; number < size(); ++number) numbers[order_[number]] = number;
        std::vector<double> shares(width() + 1);
        for (Index r = 0; r < probe.size(); ++r) {
            for (Index found = 0, place = 0; place < width();) {
                const Entry entry = lists_.entry(numbers[probe.row(r)], place);
                found += entry != CandidateLists::vacant && probe.is_wanted(r, order_[CandidateLists::item_of(entry)]);
                shares[++place] += static_cast<double>(std::min(found, count));
            }
        }
        for (double& share : shares) share = probe.size() > 0 ? share / static_cast<double>(probe.size() * count) : 1;
        return shares;
    }

    /// Measures each row's first `finalists`, and writes the nearest.
    void write(const Pairs& pairs, Index finalists, NeighborLists out) {
        codes_ = {};
        parallel_for(blocks_by_cost(size(), finalists * dimension_), [&](Range block) {
            std::vector<Neighbor> measured;
            for (Id number = static_cast<Id>(block.begin); number < block.end; ++number) {
                if (number + 1 < size()) prefetch_finalists(pairs.items(), number + 1, finalists);
                const Id row = order_[number];
                measured.clear();
                for (Index place = 0; place < finalists; ++place) {
                    if (const Entry entry = lists_.entry(number, place); entry != CandidateLists::vacant)
                        measured.push_back({0, order_[CandidateLists::item_of(entry)]});
                }
                // A row that met too few others takes any.
                for (Id item = 0; std::ssize(measured) < out.count(); ++item) {
                    if (item != row && std::ranges::count(measured, item, &Neighbor::item) == 0)
                        measured.push_back({0, item});
                }
                write_nearest(pairs, row, measured, out);
            }
        });
    }

private:
    Index size() const { return std::ssize(order_); }

    /// Short rows are measured sooner than they are fetched, so all that the next list needs is fetched at once.
    void prefetch_finalists(const Rows& rows, Id number, Index finalists) const {
        rows.prefetch(order_[number]);
        if (dimension_ * finalists > cells_fetched_at_once) return;
        for (Index place = 0; place < finalists; ++place) {
            if (const Entry entry = lists_.entry(number, place); entry != CandidateLists::vacant)
                rows.prefetch(order_[CandidateLists::item_of(entry)]);
        }
    }

    /// Numbers the rows. Gives the numbers in each leaf: those to which it is among the nearest, and the others.
    std::pair<Buckets<Id>, Buckets<Id>> fill_leaves(const Leaves& leaves, Index per_row) {
        const Index rows = leaves.of_rows.columns();
        const Buckets<Id> by_nearest(leaves.count, [&](auto&& visit) {
            for (Id row = 0; row < rows; ++row) visit(leaves.of_rows[0][row], row);
        });
        order_.assign(by_nearest.all().begin(), by_nearest.all().end());
        Dense<Id> of_numbers(per_row, rows, Unset{});
        parallel_each(of_numbers.rows(), [&](Index rank) {
            for (Id number = 0; number < rows; ++number)
                of_numbers[rank][number] = leaves.of_rows[rank][order_[number]];
        });
        const auto members = [&](Range ranks) {
            return Buckets<Id>(leaves.count, [&](auto&& visit) {
                for (Index rank = ranks.begin; rank < ranks.end; ++rank) {
                    checkpoint();
                    for (Id number = 0; number < rows; ++number) visit(of_numbers[rank][number], number);
                }
            });
        };
        const Index inner = std::min<Index>(inner_leaves, of_numbers.rows());
        return {members({0, inner}), members({inner, of_numbers.rows()})};
    }

    /// A leaf's insiders meet each other and its outsiders. All do the first before any does the second, which then
    /// finds the lists full of near rows, and has few offers to make.
    void join_leaves(const Buckets<Id>& insiders, const Buckets<Id>& outsiders) {
        const Index count = insiders.count();
        // Copies can make a leaf of any size. It is joined in parts, each with the leaf's first rows, to which ties go.
        const Index head = width() + 1, longest = std::max(8 * divide_up(std::ssize(insiders.all()), count), head);
        const Index most_outside = 8 * divide_up(std::ssize(outsiders.all()), count);
        for (bool within : {true, false}) {
            work_ += parallel_sum(far_apart(count), [&](Range block) {
                report_progress("Neighbours", within ? 0 : block.begin, count);
                Joiner joiner(codes_, dimension_, coding_, lists_, longest);
                Index pairs = 0;
                for (Index leaf = block.begin; leaf < block.end; ++leaf) {
                    const std::span<const Id> inside = insiders[leaf], outside = outsiders[leaf];
                    for (Range part : Blocks(std::ssize(inside), longest)) {
                        checkpoint();
                        const std::span others = within ? inside.first(std::min(part.begin, head))
                                                        : outside.first(std::min(std::ssize(outside), most_outside));
                        pairs += joiner.join(inside.subspan(part.begin, part.size()), others, within);
                    }
                }
                return static_cast<double>(pairs);
            });
        }
    }

    /// Copies the start of each list, which is then no longer fresh.
    Dense<Entry> take_nearest(Index reach) {
        Dense<Entry> nearest(size(), reach, Unset{});
        parallel_for(blocks_by_cost(size(), reach), [&](Range block) {
            for (Id row = static_cast<Id>(block.begin); row < block.end; ++row) {
                for (Index place = 0; place < reach; ++place)
                    nearest[row][place] = lists_.entry(row, place), lists_.mark_joined(row, place);
                std::fill(nearest[row] + reach, nearest[row + 1], CandidateLists::vacant);
            }
        });
        return nearest;
    }

    Index dimension_;
    Coding coding_;
    Buffer<Id> order_;  ///< The row that has each number.
    PackedRows codes_;
    CandidateLists lists_;
    double work_ = 0;
};

/// Works until the probe shows the recall that is aimed for, and gives the one that it shows.
std::optional<double> descend_to(double aim, const Pairs& pairs, const Probe& probe, bool forced, NeighborLists out) {
    const Rows& rows = pairs.items();
    const Index count = out.count(), width = list_width(count, rows.dimension());
    const double all_pairs = static_cast<double>(rows.size()) * static_cast<double>(rows.size());
    const double allowed_misses = 1 - aim;
    Descent descent(rows, probe, allowed_misses, count, width);
    std::vector<double> recalls = descent.recalls(probe, count);
    Index reach = reach_for((1 - recalls.back()) / allowed_misses);
    for (Index rounds = 0; recalls.back() < aim;) {
        const double misses = 1 - recalls.back();
        const double next_round =
            rounds > 0 ? 0 : 2 * static_cast<double>(reach * reach) * static_cast<double>(rows.size());
        if (descent.work() + next_round > (forced ? 2 : share_of_exact_work) * all_pairs || 4 * reach > rows.size())
            return std::nullopt;
        report_progress("Neighbours", recalls.back(), aim);
        if (reach > descent.width()) descent.widen(reach);
        descent.descend(reach);
        recalls = descent.recalls(probe, count);
        if (++rounds > 1 && 1 - recalls.back() > (1 - least_progress) * misses)
            reach = round_up(reach * 4 / 3, 8), rounds = 0;
    }
    const double enough = std::max(aim, recalls.back() - misses_for_finalists * allowed_misses);
    const Index finalists = std::max<Index>(std::ranges::lower_bound(recalls, enough) - recalls.begin(), count);
    descent.write(pairs, finalists, out);
    return recalls[finalists];
}

}  // namespace

std::optional<double> graph_by_descent(const Pairs& pairs, const DescentOptions& options, NeighborLists out) {
    const Index width = list_width(out.count(), pairs.items().dimension());
    if (pairs.items().size() < 8 * width) return std::nullopt;
    const Probe probe(pairs, out.count(), width, options.seed);
    if (!options.forced && probe.intrinsic_dimension() < largest_exact_dimension) return std::nullopt;
    const double aim = probe.aim_for(options.recall);
    if (!probe.meets_knots()) return descend_to(aim, pairs, probe, options.forced, out);

    if (!descend_to(1 - misses_outside_knots * (1 - aim), pairs, probe, options.forced, out)) return std::nullopt;
    search_knots(pairs, {.recall = 1 - misses_in_knots * (1 - aim), .seed = options.seed}, out);
    const double recall = probe.recall_of(out.items);
    return recall >= aim ? std::optional(recall) : std::nullopt;
}

}  // namespace lowdim
