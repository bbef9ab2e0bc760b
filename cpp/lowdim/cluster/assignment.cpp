#include "lowdim/cluster/assignment.hpp"

#include "lowdim/distance/nearest.hpp"

namespace lowdim {
namespace {

/// Blocks grow up to this many times as fewer rows are examined, so that tiles stay full. Benchmark: kmeans-low.
constexpr Index most_block_growth = 16;
/// Tightening one sketched bound costs about as much as this many cells of a full tile. Benchmark: kmeans-high.
constexpr Index tightening_cost = 6;

}  // namespace

Assignment::Assignment(const Problem& problem, Partition& partition, bool prune)
    : rows_(problem.rows),
      partition_(partition),
      prune_(prune),
      sketch_(prune ? problem.sketch : nullptr),
      previous_centres_(partition.centres.coordinates),
      closes_at_(rows_.size(), -float_infinity),
      drift_(partition.centres.size()),
      shifts_(partition.centres.size()) {
    assign(false);
}

std::vector<Move> Assignment::update() {
    add_drift();
    previous_centres_ = partition_.centres.coordinates;
    return assign(true);
}

void Assignment::add_drift() {
    const Points& centres = partition_.centres;
    double largest = 0, second = 0;
    for (Index cluster = 0; cluster < centres.size(); ++cluster) {
        const double square =
            simd::squared_distance(previous_centres_[cluster], centres.coordinates[cluster], centres.dimension());
        shifts_[cluster] = std::sqrt(square);
        second = std::max(second, std::min(largest, shifts_[cluster]));
        largest = std::max(largest, shifts_[cluster]);
    }
    for (Index cluster = 0; cluster < centres.size(); ++cluster)
        drift_[cluster] += shifts_[cluster] + (shifts_[cluster] == largest ? second : largest);
    if (groups_) groups_->add_drift(shifts_);
}

std::vector<Move> Assignment::assign(bool record) {
    const Points& centres = partition_.centres;
    if (prune_ && !sketch_ && !groups_ && GroupBounds::suits(rows_, centres.size())) groups_.emplace(rows_, centres);
    const bool bytes = prune_ && !sketch_ && bytes_find_nearest(rows_, centres);
    std::optional<Screen> screen;
    if (groups_) groups_->pack_centres(bytes ? Int8Coding{} : coding_for(centres));
    else screen.emplace(rows_, centres, sketch_, bytes);
    std::vector<float> drift(drift_.size());
    std::ranges::transform(drift_, drift.begin(), rounded_up);

    const Index growth = std::clamp<Index>(rows_.size() / (examined_ + 1), 1, most_block_growth);
    const Blocks blocks(
        rows_.size(), growth * (groups_ ? GroupBounds::batch_rows : screening_blocks(rows_, centres.size())[0].size()));
    std::vector<std::vector<Move>> moves(blocks.count());
    std::atomic<Index> examined = 0, tightened = 0;
    parallel_for(blocks, [&](Range block) {
        const std::vector<Id> rows = rows_in_doubt(block, drift.data());
        if (rows.empty()) return;
        Buffer<Nearest> nearest(rows.size());
        if (groups_) groups_->find_nearest(rows, record ? partition_.labels.data() : nullptr, nearest.data());
        else tightened += find_nearest(*screen, rows, nearest.data());
        examined += std::ssize(rows);
        for (Index place = 0; place < std::ssize(rows); ++place) {
            const Id row = rows[place];
            const auto [cluster, upper, other_lower] = nearest[place];
            if (record && cluster != partition_.labels[row])
                moves[blocks.number_of(block)].push_back({row, partition_.labels[row], cluster});
            partition_.labels[row] = cluster;
            const float to_others = std::sqrt(std::max(other_lower, 0.0f)) + static_cast<float>(drift_[cluster]);
            if (prune_) closes_at_[row] = to_others * (1 - 1e-6f) - std::sqrt(upper) * (1 + 1e-6f);
        }
    });
    examined_ = examined;
    if (tightening_cost * tightened > examined * round_up(partition_.centres.size(), panel_width<float>))
        sketch_ = nullptr;

    std::vector<Move> all;
    for (const auto& part : moves) all.insert(all.end(), part.begin(), part.end());
    return all;
}

std::vector<Id> Assignment::rows_in_doubt(Range block, const float* drift) const {
    const Id* labels = partition_.labels.data();
    std::vector<Id> rows;
    Index row = block.begin;
    for (; row + simd::lanes<float> <= block.end; row += simd::lanes<float>) {
        const auto safe = simd::load(&closes_at_[row]) > simd::gather(drift, labels + row);
        simd::for_each_bit(simd::bits(~safe), [&](int lane) { rows.push_back(static_cast<Id>(row + lane)); });
    }
    for (; row < block.end; ++row) {
        if (!(closes_at_[row] > drift[labels[row]])) rows.push_back(static_cast<Id>(row));
    }
    return rows;
}

}  // namespace lowdim
