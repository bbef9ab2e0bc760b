// The metrics: one type each, and the list of them at the end.
//
// A metric needs a `name` and its definition, `key(pair)`. Two optional parts make whole tiles of keys fast:
//   tile(left, right, keys)    For dense rows: the keys from raw cells. Any that is not finite is left to `key`.
//   total(row), overlap(x, y)  For sparse rows: key = total + total - 2 * the overlaps of the cells that both store.
#pragma once

#include <array>
#include <variant>

#include "lowdim/distance/row_pair.hpp"
#include "lowdim/kernels/rounding.hpp"
#include "lowdim/kernels/tile_loop.hpp"

namespace lowdim {

using simd::Doubles;
using TileLeft = const Left<double>&;
using TileRight = const Right<double>&;

struct MetricDefaults {
    static constexpr Keys keys = Keys::other;
    /// If not, its terms are rounded even for whole cells, so keys that tie in a tile are measured again.
    static constexpr bool tile_keeps_ties = true;
    /// The cells of a block of queries, which stay in cache while the items pass. Benchmark: dist-manhattan.
    static constexpr Index block_cells = 1 << 16;
    /// The relative error to which a key from overlaps is kept, by measuring again where they cancel. 0 if exact.
    static constexpr double tolerance = 1e-12;

    static bool can_pair(const Rows& queries, const Rows& items) {
        return queries.dimension() == items.dimension() && queries.sparse() == items.sparse();
    }
    /// Whether dense rows go by overlaps too, which must then be products.
    static bool by_products(Index /*dimension*/) { return false; }
    static Doubles key_from_overlaps(Doubles difference, Doubles /*totals*/, double /*dimension*/) {
        return difference;
    }
    static Doubles distance(Doubles key, double /*unit*/) { return key; }
};

/// A term of the tile kernel that adds `Of(a, b)`.
template <auto Of>
struct SumOf {
    static constexpr int height = 4;
    static Doubles add(Doubles total, Doubles a, Doubles b) { return total + Of(a, b); }
};
inline constexpr auto absolute_difference = [](auto x, auto y) { return simd::abs(x - y); };

template <class Term>
double sum_of_stored(const Rows& rows, Index row, Term&& term) {
    const Range cells = rows.storage().cells(row);
    return rows.storage().visit([&](const auto* values) {
        LongSum total;
        for (Index cell = cells.begin; cell < cells.end; ++cell) total += term(values[cell] * rows.factor()[0]);
        return total.total();
    });
}

struct ByProducts : MetricDefaults {
    /// Products are fast enough to need wide blocks, which repay the reading of each item. Benchmark: dist-784.
    static constexpr Index block_cells = 1 << 19;
    static bool by_products(Index) { return true; }
    static double total(const Rows& rows, Index row) { return rows.squared_norm(row); }
    static double overlap(double x, double y) { return x * y; }
};

struct SquaredEuclidean : ByProducts {
    static constexpr std::string_view name = "sqeuclidean";
    static constexpr Keys keys = Keys::squared_distances;
    static double key(const auto& pair) {
        return pair.sum_of_squares([&](auto x, auto y) { return (x - y) * pair.gain; });
    }
    static Doubles distance(Doubles key, double unit) { return key * unit * unit; }

    /// With few columns, products save little and near pairs are many. Benchmark: dist-50.
    static bool by_products(Index dimension) { return dimension > 12; }
    struct Term {
        static constexpr int height = 4;
        static Doubles add(Doubles total, Doubles a, Doubles b) { return simd::multiply_add(a - b, a - b, total); }
    };
    static void tile(TileLeft left, TileRight right, View<double> keys) {
        run_tiles_accurately<Term>(left, right, keys);
    }
};

struct Euclidean : SquaredEuclidean {
    static constexpr std::string_view name = "euclidean";
    /// A square root halves a relative error.
    static constexpr double tolerance = 2e-12;
    static Doubles distance(Doubles key, double unit) { return simd::sqrt(key) * unit; }
};

struct Manhattan : MetricDefaults {
    static constexpr std::string_view name = "manhattan";
    static double key(const auto& pair) {
        return pair.sum([&](auto x, auto y) { return simd::abs((x - y) * pair.gain); });
    }
    static Doubles distance(Doubles key, double unit) { return key * unit; }
    static void tile(TileLeft left, TileRight right, View<double> keys) {
        run_tiles_accurately<SumOf<absolute_difference>>(left, right, keys);
    }
    static double total(const Rows& rows, Index row) {
        return sum_of_stored(rows, row, [](double x) { return std::abs(x); });
    }
    static double overlap(double x, double y) { return (x > 0) == (y > 0) ? std::min(std::abs(x), std::abs(y)) : 0; }
};

struct Chebyshev : MetricDefaults {
    static constexpr std::string_view name = "chebyshev";
    static double key(const auto& pair) {
        double largest = 0;
        pair.zip([&](double x, double y) { largest = std::max(largest, std::abs(x - y) * pair.gain); });
        return largest;
    }
    static Doubles distance(Doubles key, double unit) { return key * unit; }
    struct Term {
        static constexpr int height = 4;
        static Doubles add(Doubles largest, Doubles a, Doubles b) { return simd::max(largest, simd::abs(a - b)); }
    };
    static void tile(TileLeft left, TileRight right, View<double> keys) { run_tiles<Term>(left, right, keys); }
};

/// The key is 2 - 2 cos. Rows have unit length or are zero. A zero row is at 1 from all but other zero rows.
struct Cosine : ByProducts {
    static constexpr std::string_view name = "cosine";
    static constexpr Keys keys = Keys::squared_distances;
    static double key(const auto& pair) {
        const double r = pair.queries.rows.row_factor(pair.query) * pair.gain, m = pair.queries.shift(pair.query);
        const double s = pair.items.rows.row_factor(pair.item) * pair.gain, n = pair.items.shift(pair.item);
        if (r == 0 || s == 0) return r == s ? 0 : 2;
        // Differences are exact for near rows, and the product for orthogonal ones.
        const double squared = pair.sum_of_squares([&](auto x, auto y) { return (x * r - m) - (y * s - n); });
        if (squared < 1) return squared;
        return std::min(2 - 2 * pair.sum_of_products([&](auto x, auto y) { return std::pair{x * r - m, y * s - n}; }),
                        4.0);
    }
    static Doubles distance(Doubles key, double) { return key * 0.5; }
    static double total(const Rows&, Index) { return 1; }
    static Doubles key_from_overlaps(Doubles key, Doubles, double) { return simd::min(key, simd::broadcast(4.0)); }
};

/// The key is -2 x.y, and so may be negative. Rows keep their origin.
struct InnerProduct : ByProducts {
    static constexpr std::string_view name = "inner_product";
    static constexpr Keys keys = Keys::products;
    /// Only the sum of the products can cancel, and it does so in the definition too.
    static constexpr double tolerance = 0;
    static double key(const auto& pair) {
        return -2 * pair.sum_of_products([&](auto x, auto y) { return std::pair{x * pair.gain, y * pair.gain}; });
    }
    static Doubles distance(Doubles key, double unit) { return key * 0.5 * unit * unit + 0.0; }
    static double total(const Rows&, Index) { return 0; }
};

struct Hamming : MetricDefaults {
    static constexpr std::string_view name = "hamming";
    static constexpr Index block_cells = ByProducts::block_cells;
    static constexpr double tolerance = 0;
    static constexpr auto mismatch = []<class V>(V x, V y) { return x != y ? V{} + 1 : V{}; };
    static double key(const auto& pair) { return pair.sum(mismatch) / static_cast<double>(pair.dimension()); }
    static void tile(TileLeft left, TileRight right, View<double> keys) {
        run_tiles<SumOf<mismatch>>(left, right, keys);
        for (Index r = 0; r < left.rows; ++r) {
            for (Index q = 0; q < right.columns; ++q) keys[r][q] /= static_cast<double>(right.depth);
        }
    }
    static double total(const Rows& rows, Index row) {
        return sum_of_stored(rows, row, [](double x) { return x != 0; });
    }
    static double overlap(double x, double y) { return x == 0 || y == 0 ? 0 : x == y ? 1 : 0.5; }
    static Doubles key_from_overlaps(Doubles mismatches, Doubles, double dimension) { return mismatches / dimension; }
};

/// Cells are 0 or 1.
struct Jaccard : ByProducts {
    static constexpr std::string_view name = "jaccard";
    static constexpr double tolerance = 0;
    static double key(const auto& pair) {
        return key_from_overlaps(pair.sum(absolute_difference), pair.sum(std::plus{}), 0);
    }
    template <class V>
    static V key_from_overlaps(V mismatches, V totals, double) {
        return mismatches > 0 ? 2 * mismatches / (mismatches + totals) : V{};
    }
};

/// Dense rows. The mean of min(|difference|, 1) over the cells that both have.
struct Gower : MetricDefaults {
    static constexpr std::string_view name = "gower";
    static constexpr Index block_cells = ByProducts::block_cells;
    static double key(const auto& pair) {
        LongSum differences;
        double shared = 0;
        pair.zip([&](double x, double y) {
            if (!std::isnan(x - y)) differences += std::min(std::abs(x - y), 1.0), ++shared;
        });
        if (shared == 0 && (&pair.queries.rows != &pair.items.rows || pair.query != pair.item))
            pair.refuse("have no observed column in common, so they have no Gower distance.");
        return differences.total() / std::max(shared, 1.0);
    }
};

/// Cell (i, j) of the queries is the distance from query i to item j.
struct Precomputed : MetricDefaults {
    static constexpr std::string_view name = "precomputed";
    static constexpr Index block_cells = ByProducts::block_cells;
    static bool can_pair(const Rows& queries, const Rows& items) {
        return queries.dimension() == items.size() && !queries.sparse() && !items.sparse();
    }
    // Adding 0.0 turns -0.0, whose reciprocal is negative infinity, into 0.0.
    static double key(const auto& pair) { return pair.a[pair.a_cells.begin + pair.item] + 0.0; }
};

/// The sum of |x - y| / (|x| + |y|), where 0 / 0 is 0.
struct Canberra : MetricDefaults {
    static constexpr std::string_view name = "canberra";
    static constexpr bool tile_keeps_ties = false;
    // Halving both keeps the sum of two huge cells finite.
    static constexpr auto share = []<class V>(V x, V y) {
        const V half = simd::max(simd::abs(x), simd::abs(y)) > 1 ? V{} + 0.5 : V{} + 1;
        return x == y ? V{} : simd::abs(x * half - y * half) / (simd::abs(x * half) + simd::abs(y * half));
    };
    static double key(const auto& pair) { return pair.sum(share); }
    static void tile(TileLeft left, TileRight right, View<double> keys) {
        run_tiles_accurately<SumOf<share>>(left, right, keys);
    }
    static double total(const Rows& rows, Index row) { return Hamming::total(rows, row); }
    static double overlap(double x, double y) { return x == 0 || y == 0 ? 0 : 1 - share(x, y) / 2; }
};

/// The sum of |x - y| over that of |x + y|. Two zero rows are at 0.
struct BrayCurtis : MetricDefaults {
    static constexpr std::string_view name = "braycurtis";
    static constexpr auto absolute_sum = [](auto x, auto y) { return simd::abs(x + y); };
    static double key(const auto& pair) {
        // The second scale keeps the sums of huge cells finite.
        for (double scale : {1.0, 0x1p-40}) {
            const double apart = pair.sum([&](auto x, auto y) { return absolute_difference(x * scale, y * scale); });
            const double both = pair.sum([&](auto x, auto y) { return absolute_sum(x * scale, y * scale); });
            if (apart == 0 && scale == 1) return 0;
            if (both < infinity && apart / both < infinity) return apart / both;
        }
        pair.refuse("add up to zero in every column, so they have no Bray-Curtis distance.");
    }
    static void tile(TileLeft left, TileRight right, View<double> keys) {
        Dense<double> sums(left.rows, right.columns, Unset{});
        run_tiles_accurately<SumOf<absolute_difference>>(left, right, keys);
        run_tiles_accurately<SumOf<absolute_sum>>(left, right, sums);
        for (Index r = 0; r < left.rows; ++r) {
            for (Index q = 0; q < right.columns; ++q)
                keys[r][q] = sums[r][q] < infinity ? keys[r][q] / sums[r][q] : infinity;
        }
    }
};

/// Rows are points on the unit sphere, and the distance is the arc over their chord.
struct Haversine : Euclidean {
    static constexpr std::string_view name = "haversine";
    static Doubles distance(Doubles key, double unit) {
        const Doubles chords = Euclidean::distance(key, unit);
        return simd::generate<double>([&](int lane) { return 2 * std::asin(std::min(chords[lane] / 2, 1.0)); });
    }
};

/// Cells are the roots of the input's.
struct Hellinger : Cosine {
    static constexpr std::string_view name = "hellinger";
    static Doubles distance(Doubles key, double) { return simd::sqrt(key * 0.5); }
};

struct Dice : Jaccard {
    static constexpr std::string_view name = "dice";
    static Doubles distance(Doubles key, double) { return key / (2 - key); }
};

/// For any power. Differences are taken relative to the largest, so that no power overflows.
struct Minkowski : MetricDefaults {
    static constexpr std::string_view name = "minkowski";
    static double key(const auto& pair) {
        const double largest = Chebyshev::key(pair), power = pair.items.power;
        LongSum total;
        pair.zip(
            [&](double x, double y) { total += x == y ? 0 : std::pow(std::abs(x - y) * pair.gain / largest, power); });
        return largest * std::pow(total.total(), 1 / power);
    }
    static Doubles distance(Doubles key, double unit) { return key * unit; }
};

/// Dense rows. The Euclidean distance over the cells that both have, scaled up to all the columns.
struct NanEuclidean : MetricDefaults {
    static constexpr std::string_view name = "nan_euclidean";
    static double key(const auto& pair) {
        const double largest = Chebyshev::key(pair);
        LongSum total;
        double shared = 0;
        pair.zip([&](double x, double y) {
            if (!std::isnan(x - y)) total += x == y ? 0 : (x - y) / largest * ((x - y) / largest), ++shared;
        });
        if (shared == 0 && (&pair.queries.rows != &pair.items.rows || pair.query != pair.item))
            pair.refuse("have no observed column in common, so they have no distance.");
        return largest * std::sqrt(total.total() * static_cast<double>(pair.dimension()) / std::max(shared, 1.0));
    }
};

template <class... M>
inline constexpr std::array list_of{std::variant<M...>(M{})...};
inline constexpr auto metrics =
    list_of<Euclidean, SquaredEuclidean, Manhattan, Chebyshev, Cosine, Hamming, Jaccard, Gower, Precomputed, Canberra,
            BrayCurtis, InnerProduct, Haversine, Hellinger, Dice, Minkowski, NanEuclidean>;

template <class Visitor>
decltype(auto) with_metric(Metric metric, Visitor&& visitor) {
    return std::visit(visitor, metrics[static_cast<std::size_t>(metric)]);
}

}  // namespace lowdim
