// The error bounds, on inputs built to reach them. A bound must hold there, and must not be far too wide.
#include "lowdim/distance/nearest.hpp"
#include "samples.hpp"

using namespace lowdim;

namespace {

constexpr double u = 0x1p-24;

/// The share of its margins that the error in one pair's distance takes up. The two vectors are `cells`, in rows.
double share_of_margins(const Rows& rows, Coding coding) {
    const Index dimension = rows.dimension();
    const Id first = 0;
    PackedRows row(1, dimension, coding);
    row.load(rows, {&first, 1});
    PackedPoints point(1, dimension, coding, dimension);
    Buffer<float> cells(dimension);
    rows.read(1, cells.data());
    point.set(0, cells.data(), simd::squared_norm(cells.data(), dimension));

    Dense<float> lower(1, 1);
    row.bound(1, nullptr, point, {0, 1}, lower);
    const Dense<double> exact = rows.gather(consecutive({0, 2}));
    const double margins = double(row.margin(0)) + point.margins()[0];
    return std::abs(lower[0][0] + margins - plain_squared_distance(exact[0], exact[1], dimension)) / margins;
}

/// For x and sign * x.
double share_of_margins(std::vector<double> cells, double sign, Coding coding) {
    const Index dimension = std::ssize(cells);
    for (Index j = 0; j < dimension; ++j) cells.push_back(sign * cells[j]);
    return share_of_margins(Rows({2, dimension, Precision::float64, cells.data()}), coding);
}

}  // namespace

TEST(float32_bounds_hold_when_every_addition_rounds_the_same_way) {
    for (Index dimension : {1000, 30000}) {
        // The sum is just above 4, and each further term just below or above half its last place.
        for (double term : {0.999, 1.001}) {
            std::vector<double> cells(dimension, std::sqrt(2 * u * term));
            cells[0] = 1.01;
            const double share = share_of_margins(cells, -1, Float32Coding{});
            CHECK(share <= 1 && share > 0.8);
        }
    }
}

TEST(float32_bounds_hold_when_every_step_of_reading_a_cell_rounds_the_same_way) {
    Random random(0);
    // Just above a power of two, a rounding is at its largest.
    const auto near_one = [&] { return 1 + 0x1p-9 * random.uniform(); };
    double worst = 0;
    for (int trial = 0; trial < 40000; ++trial) {
        const float cell = static_cast<float>(near_one()), cells[] = {cell, -cell};
        const double stretch = near_one();
        const Rows rows({2, 1, Precision::float32, cells}, {0x1p-12 * random.uniform()}, {near_one()},
                        {stretch, stretch});
        worst = std::max(worst, share_of_margins(rows, Float32Coding{}));
    }
    CHECK(worst <= 1 && worst > 0.25);
}

TEST(int16_bounds_hold_when_every_cell_is_half_a_step_off) {
    double worst = 0;
    for (Index dimension = 3; dimension < 400; ++dimension) {
        // Equal cells are 32000 / sqrt(n) steps each, and some n put that next to a half.
        for (double sign : {1, -1})
            worst = std::max(worst, share_of_margins(std::vector(dimension, 0.7), sign, Int16Coding{}));
    }
    CHECK(worst <= 1 && worst > 0.9);
}

TEST(int8_bounds_hold_when_what_the_code_leaves_out_lies_along_the_other_vector) {
    double worst = 0;
    // The first cell is 63 steps, and each of the others is rounded the same way.
    for (double steps = 1; steps < 30; steps += 0.0625) {
        std::vector<double> cells(64, steps);
        cells[0] = 63;
        for (double sign : {1, -1}) worst = std::max(worst, share_of_margins(cells, sign, Int8Coding{}));
    }
    CHECK(worst <= 1 && worst > 0.85);
}

TEST(every_instruction_gives_the_plain_sums_of_bytes) {
    for (int number = 0; number < sample_count(60); ++number) {
        Random random(number);
        const Index dimension = 1 + random.below(700), size = 1 + random.below(70),
                    words = Int8Coding::words(dimension);
        Dense<std::int32_t> codes(size, words), cells(size, dimension), sums(size, size);
        std::vector<float> vector(dimension);
        for (Index row = 0; row < size; ++row) {
            // Equal cells bring the 16-bit sums to their limits, and lone ones the products.
            const Index kind = random.below(4);
            for (float& cell : vector) {
                const auto any = static_cast<float>(2 * random.uniform() - 1);
                cell = kind == 0 ? any : kind == 1 ? 1 : kind == 2 ? -1 : std::round(0.52f * any);
            }
            vector[0] = 1;
            const float step =
                Int8Coding::encode(vector.data(), dimension, simd::squared_norm(vector.data(), dimension), codes[row])
                    .step;
            const Index first = words - divide_up(dimension, 4);
            for (Index j = 0; j < dimension; ++j) {
                const Index slice = j / 128, length = std::min<Index>(divide_up(dimension, 4) - 32 * slice, 32);
                cells[row][j] =
                    (codes[row][first + 32 * slice + j % 128 % length] >> 8 * (j % 128 / length) & 0xff) - 64;
                CHECK(std::abs(static_cast<float>(cells[row][j]) - vector[j] / step) < 0.501f);
            }
        }
        Panels<std::int32_t> panels(words, size);
        panels.set_columns(codes, consecutive({0, size}), 1);
        for (int kind = 0; kind <= static_cast<int>(Int8Coding::best_instructions()); ++kind) {
            Int8Coding::multiply(Left<std::int32_t>::of(codes), panels.right(), sums,
                                 static_cast<Int8Coding::Instructions>(kind));
            for (Index i = 0; i < size; ++i) {
                for (Index j = 0; j < size; ++j)
                    CHECK(sums[i][j] == std::inner_product(cells[i], cells[i] + dimension, cells[j], 0));
            }
        }
    }
}

TEST(bounds_hold_at_both_ends_of_the_range) {
    for (const Coding coding : {Coding(Float32Coding{}), Coding(Int16Coding{}), Coding(Int8Coding{})}) {
        for (double small = 1e-46; small < 1e-14; small *= 1.7) {
            for (double large : {small, 3e4 * small, 1.0, 5e14}) {
                const double cells[] = {small, small, small, large, large, large};
                CHECK(share_of_margins(Rows({2, 3, Precision::float64, cells}), coding) <= 1);
            }
        }
    }
}

TEST(sketched_bounds_hold_when_every_addition_of_a_projection_rounds_the_same_way) {
    constexpr Index dimension = 20000;
    double worst = 0;
    for (double term : {0.999, 1.001}) {
        // The projection is just above 1, and each further term just below or above half its last place.
        const double small = std::sqrt(u * term), large = std::sqrt(1 - (dimension - 1) * small * small);
        Dense<double> direction(dimension, 1), points(3, dimension);
        for (Index j = 0; j < dimension; ++j) {
            points[0][j] = direction[j][0] = j == 0 ? large : small;
            if (j == 0) points[0][j] = 1.002;
            points[1][j] = -points[0][j];
        }
        const Rows rows({1, dimension, Precision::float64, points[0]});
        const Sketch sketch(rows, Subspace(direction, Dense<double>(dimension, 1)));
        const Points others(points);
        for_each_screened_row(Screen(rows, others, &sketch), [&](BoundsTile& tile, Index r, Id row) {
            for (Index point = 0; point < 3; ++point) {
                const double distance = others.squared_distance(point, rows, row), lower = tile.bounds(r)[point];
                CHECK(lower <= distance && distance <= tile.sketched_upper(r, point));
                const double doubts = sketch.subspace.doubt(sketch.margins[0]) * (point < 2 ? 2 : 1);
                worst = std::max(worst, (lower + doubts - distance) / doubts);
            }
        });
    }
    CHECK(worst > 0.4);
}
