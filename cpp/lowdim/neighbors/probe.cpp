#include "lowdim/neighbors/probe.hpp"

#include "lowdim/neighbors/group.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// With 15 neighbours each, a recall of 0.99 has a standard error of about 0.002.
constexpr Index probed_rows = 384;
/// The items are packed in stretches that stay in cache.
constexpr Index cells_packed_at_once = 1 << 20;
/// Rows are in a knot if their key is below this share of their squared length.
constexpr double tightness_of_knots = 1e-4;

}  // namespace

Probe::Probe(const Pairs& pairs, Index count, Index depth, std::uint64_t seed)
    : pairs_(pairs),
      count_(count),
      rows_(spread_sample(pairs.items().size(), probed_rows, seed)),
      sharp_(std::ssize(rows_)),
      neighbors_(size(), depth),
      keys_(size(), depth) {
    const Rows& items = pairs.items();
    const std::vector<Id> everyone = consecutive({0, items.size()});
    const Points sample(items.gather(rows_));
    const Coding coding = bytes_find_nearest(items, sample) ? Int8Coding{} : coding_for(sample);
    const Blocks shares = blocks_per_thread(size());
    std::vector<Group> groups;
    for (Range share : shares)
        groups.emplace_back(pairs, Selves{everyone}, std::span(rows_).subspan(share.begin, share.size()), depth,
                            coding);
    for (Range stretch :
         Blocks(items.size(), round_up(divide_up(cells_packed_at_once, items.dimension()), 4 * Group::tile_width))) {
        const Blocks parts(stretch, Group::tile_width);
        std::vector<Cell> cells(parts.count());
        parallel_for(parts, [&](Range part) {
            Cell& cell = cells[parts.number_of(part)] = {consecutive(part), {}};
            pack_items(cell, items, coding, pairs.keys());
        });
        parallel_each(shares.count(), [&](Index number) {
            const std::vector<Id> all = consecutive({0, groups[number].size()});
            for (const Cell& cell : cells) groups[number].scan(cell, all);
        });
    }
    parallel_for(shares, [&](Range share) {
        for (Index r = share.begin; r < share.end; ++r) {
            groups[shares.number_of(share)].shortlist(r - share.begin).write({neighbors_, keys_.view()}, r);
            for (Index place = 0; place < depth; ++place) keys_[r][place] = pairs.key(rows_[r], neighbors_[r][place]);
        }
    });
    put_knots_last();
}

void Probe::put_knots_last() {
    const Index depth = keys_.columns();
    for (Index r = size() - 1; r >= 0; --r) {
        const Id last = neighbors_[r][count_ - 1];
        const double tight = tightness_of_knots * pairs_.items().squared_norm(last);
        // Any copy will do for a row outside them. For one among them, a near copy will not.
        const double apart = pairs_.key(last, neighbors_[r][depth - 1]);
        if (!(apart < tight && (apart > 0 || keys_[r][count_ - 1] < tight))) continue;
        std::swap(rows_[r], rows_[--sharp_]);
        for (Index place = 0; place < depth; ++place)
            std::swap(neighbors_[r][place], neighbors_[sharp_][place]),
                std::swap(keys_[r][place], keys_[sharp_][place]);
    }
}

double Probe::recall_of(View<Id> lists) const {
    double found = 0;
    for (Index r = 0; r < std::ssize(rows_); ++r) {
        for (Id item : std::span(lists[rows_[r]], count_)) found += is_wanted(r, item);
    }
    return found / static_cast<double>(std::ssize(rows_) * count_);
}

double Probe::aim_for(double goal) const {
    // A row's misses come together: they are taken to have a correlation of a quarter.
    const double variance =
        goal * (1 - goal) * (0.25 + 0.75 / static_cast<double>(count_)) / static_cast<double>(rows_.size());
    return goal + std::max(2.5 * std::sqrt(variance) - 0.01, 0.0);
}

double Probe::intrinsic_dimension() const {
    const Index depth = keys_.columns(), sampled = keys_.rows();
    std::vector<double> estimates(sampled);
    for (Index r = 0; r < sampled; ++r) {
        double logarithms = 0, terms = 0;
        for (Index place = 0; place + 1 < depth; ++place) {
            if (keys_[r][place] > 0) logarithms += std::log(keys_[r][depth - 1] / keys_[r][place]) / 2, ++terms;
        }
        estimates[r] = terms / std::max(logarithms, 1e-9);
    }
    std::ranges::nth_element(estimates, estimates.begin() + sampled / 2);
    return estimates[sampled / 2];
}

double Probe::share_displaced_by(Coding coding) const {
    const Rows& items = pairs_.items();
    const Index depth = keys_.columns();
    const double displaced = parallel_sum(Blocks(size(), 16), [&](Range block) {
        PackedRows row(1, items.dimension(), coding, Holds::estimates);
        Dense<float> estimates(1, count_);
        double found = 0;
        for (Index r = block.begin; r < block.end; ++r) {
            row.load(items, {&rows_[r], 1});
            const PackedPoints wanted =
                pack_points(count_, items.dimension(), coding, Holds::estimates,
                            [&](Index place, float* out) { items.read(neighbors_[r][place], out); });
            row.bound(1, nullptr, wanted, {0, count_}, estimates);
            // An error in either direction counts: farther items are moved forward by as much.
            for (Index place = 0; place < count_; ++place) {
                const double key = keys_[r][place], room = keys_[r][depth - 1] - key;
                found += room > 0 && !(std::abs(estimates[0][place] - key) < room);
            }
        }
        return found;
    });
    return displaced / static_cast<double>(std::max<Index>(size() * count_, 1));
}

}  // namespace lowdim
