#include "lowdim/neighbors/leaves.hpp"

#include "lowdim/distance/nearest.hpp"
#include "lowdim/neighbors/cells.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

// Benchmarks: knn-embed, knn-million.
constexpr double regions_per_root = 1.5;
/// A region gets at most this many times the usual number of centres. Among copies, they cost its square.
constexpr Index largest_region = 6;
/// The sample to which centres are fitted.
constexpr Index rows_per_centre = 24;
/// The centres that a row meets: at least so many, and those of so many regions.
constexpr Index fewest_met = 512, regions_met = 6;

/// Places in the list of centres met fit the low bits of an estimate, which then carries its own place.
constexpr Id place_mask = (1 << 12) - 1;
constexpr Index strands = 64;

/// The places of about the `count` smallest estimates, smallest first. Only the smallest of every 64th can be among
/// them.
void find_few_smallest(const float* estimates, Index size, Index count, Id* places) {
    constexpr Index lanes = simd::lanes<float>, vectors = strands / lanes;
    // Infinities and subnormal numbers could not carry a place.
    const simd::Floats close = simd::broadcast(1e-30f), far = simd::broadcast(1e38f);
    simd::Floats smallest[vectors];
    std::fill_n(smallest, vectors, simd::broadcast(float_infinity));
    for (Index first = 0; first < size; first += lanes) {
        const simd::Integers place = simd::lane_numbers() + static_cast<Id>(first);
        const auto bits =
            std::bit_cast<simd::Integers>(simd::max(simd::min(simd::load(estimates + first), far), close));
        simd::Floats& strand = smallest[first / lanes % vectors];
        strand = simd::min(strand, std::bit_cast<simd::Floats>((bits & ~place_mask) | place));
    }
    for (Index rank = 0; rank < count; ++rank) {
        simd::Floats least = smallest[0];
        for (Index v = 1; v < vectors; ++v) least = simd::min(least, smallest[v]);
        const float best = simd::smallest(least);
        places[rank] = std::bit_cast<Id>(best) & place_mask;
        for (simd::Floats& strand : smallest) strand = strand == best ? simd::broadcast(float_infinity) : strand;
    }
}

Points centres_among(const Rows& rows, std::span<const Id> members, Index count) {
    std::vector<Id> sample = spread_sample(std::ssize(members), rows_per_centre * count);
    for (Id& place : sample) place = members[place];
    return rough_centres(rows, sample, count);
}

/// The `count` centres nearest to a point, in order, so that the very nearest fall in different strands.
std::vector<Id> centres_near(const double* point, const Dense<float>& centres, Index count) {
    const std::vector<float> cells(point, point + centres.columns());
    std::vector<float> distances(centres.rows());
    for (Index centre = 0; centre < centres.rows(); ++centre)
        distances[centre] = simd::squared_distance(cells.data(), centres[centre], centres.columns());
    std::vector<Id> order = consecutive({0, centres.rows()});
    std::ranges::partial_sort(order, order.begin() + count, {},
                              [&](Id centre) { return std::pair{distances[centre], centre}; });
    order.resize(count);
    return order;
}

}  // namespace

Leaves::Leaves(const Rows& rows, Coding coding, Index size, Index per_row) {
    const Index dimension = rows.dimension();
    const double root = std::sqrt(static_cast<double>(divide_up(rows.size(), size)));
    const Points regions =
        centres_among(rows, consecutive({0, rows.size()}), static_cast<Index>(regions_per_root * root));
    std::vector<std::vector<Id>> residents(regions.size());
    for (Id row = 0; Id region : nearest_points(rows, regions)) residents[region].push_back(row++);

    std::vector<Index> firsts{0};
    const Index most_centres = largest_region * divide_up(rows.size(), size * regions.size());
    for (const std::vector<Id>& members : residents)
        firsts.push_back(firsts.back() + std::min(divide_up(std::ssize(members), size), most_centres));
    count = firsts.back();
    Dense<float> centres(count, dimension);
    parallel_each(regions.size(), [&](Index region) {
        const Range own{firsts[region], firsts[region + 1]};
        if (own.size() == 0) return;
        copy(centres_among(rows, residents[region], own.size()).coordinates.view(), centres.view().row_block(own));
        // Beyond float32, a centre would be at no defined distance.
        for (Index centre = own.begin; centre < own.end; ++centre) {
            for (float& cell : std::span(centres[centre], dimension)) cell = std::abs(cell) < 1e18f ? cell : 1e18f;
        }
    });

    per_row = std::min({per_row, count, strands});
    of_rows = Dense<Id>(per_row, rows.size(), Unset{});
    parallel_each(regions.size(), [&](Index region) {
        const Index own = std::max(firsts[region + 1] - firsts[region], count / regions.size());
        const Index met = std::min({std::max<Index>(fewest_met, regions_met * own), count, Index{place_mask + 1}});
        const std::vector<Id> near = centres_near(regions.coordinates[region], centres, met);
        const PackedPoints points = pack_points(met, dimension, coding, Holds::estimates, [&](Index place, float* out) {
            std::copy_n(centres[near[place]], dimension, out);
        });
        constexpr Index height = 8 * tile_rows;
        PackedRows packed(height, dimension, coding, Holds::estimates);
        Dense<float> estimates(height, met, Unset{});
        for (Range block : Blocks(std::ssize(residents[region]), height)) {
            checkpoint();
            const auto members = std::span(residents[region]).subspan(block.begin, block.size());
            packed.load(rows, members);
            packed.bound(block.size(), nullptr, points, {0, met}, estimates);
            for (Index r = 0; r < block.size(); ++r) {
                Id places[strands];
                find_few_smallest(estimates[r], met, per_row, places);
                for (Index rank = 0; rank < per_row; ++rank) of_rows[rank][members[r]] = near[places[rank]];
            }
        }
    });
}

}  // namespace lowdim
