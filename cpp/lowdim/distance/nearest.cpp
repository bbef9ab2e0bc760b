#include "lowdim/distance/nearest.hpp"

namespace lowdim {
namespace {

struct Smallest {
    Id place;
    float runner_up;
};

Smallest find_smallest(const float* values, Index count) {
    constexpr int lanes = simd::lanes<float>;
    simd::Floats best = simd::load(values), second = simd::broadcast(float_infinity);
    simd::Integers place = simd::lane_numbers(), best_place = place;
    for (Index first = lanes; first < count; first += lanes) {
        const simd::Floats value = simd::load(values + first);
        place += lanes;
        best_place = value < best ? place : best_place;
        second = simd::min(second, simd::max(best, value));
        best = simd::min(best, value);
    }
    const int lane = std::countr_zero(simd::bits(best == simd::smallest(best)));
    return {best_place[lane], simd::smallest(simd::lane_numbers() == lane ? second : best)};
}

/// Tightens the sketched bounds until no loose one could be the smallest. Returns how many.
Index tighten_contenders(BoundsTile& tile, Index r, Index count, Id favourite, Index next) {
    tile.tighten(r, favourite, next);
    float limit = tile.upper(r, favourite);
    Index tightened = 1;
    for_each_within(tile.bounds(r), count, limit, [&](Id point) {
        if (point == favourite) return;
        tile.tighten(r, point, next);
        limit = std::min(limit, tile.upper(r, point));
        ++tightened;
    });
    return tightened;
}

Nearest nearest_in_tile(const Screen& screen, BoundsTile& tile, Index r, Id row) {
    const Index count = screen.points().size();
    float* bounds = tile.bounds(r);
    const auto [place, runner_up] = find_smallest(bounds, count);
    const float upper = tile.upper(r, place);
    if (upper < runner_up) return {place, upper, runner_up};

    // Too close to call in float32.
    Id winner = place;
    double best = infinity, second = best;
    float limit = upper;
    const Buffer<float> saved(bounds, bounds + count);
    for_each_within(bounds, count, limit, [&](Id point) {
        if (bounds[point] == float_infinity) return;
        const double distance = screen.points().squared_distance(point, screen.rows(), row);
        second = std::min(second, std::max(best, distance));
        if (distance < best) winner = point;
        best = std::min(best, distance);
        limit = std::min(limit, rounded_up(best));
        bounds[point] = float_infinity;
    });
    const float unexamined = bounds[find_smallest(bounds, count).place];
    std::ranges::copy(saved, bounds);
    return {winner, limit, std::min(unexamined, rounded_down(second))};
}

void find_in_tiles(const Screen& screen, std::span<const Id> rows, Nearest* nearest) {
    BoundsTile tile(screen);
    for (Range block : Blocks(std::ssize(rows), tile.height())) {
        tile.fill(rows.subspan(block.begin, block.size()));
        for (Index r = 0; r < block.size(); ++r)
            nearest[block.begin + r] = nearest_in_tile(screen, tile, r, rows[block.begin + r]);
    }
}

/// A row is read in full only if its sketch leaves the answer open. Returns how many bounds were tightened.
Index find_in_sketched_tiles(const Screen& screen, std::span<const Id> rows, Nearest* nearest) {
    const Index count = screen.points().size();
    BoundsTile tile(screen);
    Index tightened = 0;
    std::vector<Index> open;
    for (Range block : Blocks(std::ssize(rows), tile.height())) {
        tile.fill(rows.subspan(block.begin, block.size()));
        open.clear();
        for (Index r = 0; r < block.size(); ++r) {
            const auto [favourite, runner_up] = find_smallest(tile.bounds(r), count);
            nearest[block.begin + r] = {favourite, tile.sketched_upper(r, favourite), runner_up};
            if (!nearest[block.begin + r].certain()) open.push_back(r);
        }
        for (Index place = 0; place < std::ssize(open); ++place) {
            const Index r = open[place];
            tightened += tighten_contenders(tile, r, count, nearest[block.begin + r].point,
                                            open[std::min(place + 1, std::ssize(open) - 1)]);
            nearest[block.begin + r] = nearest_in_tile(screen, tile, r, rows[block.begin + r]);
        }
    }
    return tightened;
}

/// The fused kernel settles nearly every row, and tiles the rest.
void find_in_short_rows(const Screen& screen, std::span<const Id> rows, Nearest* nearest) {
    guess_nearest_in_short_rows(screen, rows, nearest);
    const auto is_open = [&](Index place) { return !nearest[place].certain(); };
    std::vector<Id> open;
    for (Index place = 0; place < std::ssize(rows); ++place) {
        if (is_open(place)) open.push_back(rows[place]);
    }
    if (open.empty()) return;
    Buffer<Nearest> settled(open.size());
    find_in_tiles(screen, open, settled.data());
    for (Index place = 0, next = 0; next < std::ssize(open); ++place) {
        if (is_open(place)) nearest[place] = settled[next++];
    }
}

}  // namespace

Id smallest_bound(const float* bounds, Index count) { return find_smallest(bounds, count).place; }

Index find_nearest(const Screen& screen, std::span<const Id> rows, Nearest* nearest) {
    if (screen.sketched()) return find_in_sketched_tiles(screen, rows, nearest);
    if (!screen.rows().sparse() && screen.rows().dimension() <= short_row) find_in_short_rows(screen, rows, nearest);
    else find_in_tiles(screen, rows, nearest);
    return 0;
}

std::vector<Id> nearest_points(const Rows& rows, const Points& points) {
    const Screen screen(rows, points, nullptr, bytes_find_nearest(rows, points));
    std::vector<Id> nearest(rows.size());
    parallel_for(screening_blocks(rows, points.size()), [&](Range block) {
        Buffer<Nearest> found(block.size());
        find_nearest(screen, consecutive(block), found.data());
        std::ranges::transform(found, &nearest[block.begin], &Nearest::point);
    });
    return nearest;
}

TwoNearest two_nearest_points(const Rows& rows, const Points& points) {
    const Screen screen(rows, points, nullptr, bytes_find_nearest(rows, points));
    TwoNearest nearest{std::vector<Id>(rows.size()), std::vector<Id>(rows.size())};
    for_each_screened_row(screen, [&](BoundsTile& tile, Index r, Id row) {
        nearest.first[row] = nearest_in_tile(screen, tile, r, row).point;
        tile.bounds(r)[nearest.first[row]] = float_infinity;
        nearest.second[row] = nearest_in_tile(screen, tile, r, row).point;
    });
    return nearest;
}

Blocks screening_blocks(const Rows& rows, Index points) {
    return blocks_by_cost(rows.size(), 24 + rows.row_cost() * divide_up(points, 64), 16 * tile_rows);
}

}  // namespace lowdim
