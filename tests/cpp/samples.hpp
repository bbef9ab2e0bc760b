// Seeded inputs of every awkward kind, for comparing pruned kernels with plain ones.
#pragma once

#include <cmath>
#include <cstdlib>

#include "check.hpp"
#include "lowdim/distance/sketch.hpp"
#include "lowdim/runtime/random.hpp"

namespace lowdim {

enum class Kind { blobs, ties, far_groups, heavy_tails, duplicates, low_rank, mostly_zero, count };

/// Owns a matrix, dense or sparse, in either precision.
class Sample {
public:
    Sample(Kind kind, Index rows, Index columns, Random random, Precision precision = Precision::float64,
           bool sparse = false)
        : storage_{rows, columns, precision} {
        const auto normal = [&] {
            return std::sqrt(-2 * std::log1p(-random.uniform())) * std::cos(6.283185307 * random.uniform());
        };
        std::vector<double> patterns(6 * columns);
        for (double& cell : patterns) cell = normal();
        for (Index row = 0; row < rows; ++row) {
            const Index group = random.below(6);
            const double first = normal(), second = normal();
            for (Index j = 0; j < columns; ++j) {
                const double centre = patterns[group * columns + j];
                double value = normal();
                if (kind == Kind::blobs) value += 3 * centre;
                if (kind == Kind::ties) value = static_cast<double>(random.below(3));
                if (kind == Kind::far_groups) value += group % 2 ? 1e5 : -1e5;
                if (kind == Kind::heavy_tails) value /= std::abs(first) + 1e-4;
                if (kind == Kind::duplicates && first > -1) value = centre;
                if (kind == Kind::low_rank)
                    value = 0.2 * value + centre + first * patterns[j] + second * patterns[columns + j];
                if (kind == Kind::mostly_zero) value = std::max(value + centre - 1.5, 0.0);
                if (sparse && value == 0) continue;
                doubles_.push_back(value);
                indices_.push_back(static_cast<Id>(j));
            }
            offsets_.push_back(std::ssize(doubles_));
        }
        floats_.assign(doubles_.begin(), doubles_.end());
        storage_.values = precision == Precision::float32 ? static_cast<const void*>(floats_.data()) : doubles_.data();
        if (sparse) storage_.indices = indices_.data(), storage_.offsets = offsets_.data();
    }
    Sample(const Sample&) = delete;

    const Storage& storage() const { return storage_; }

private:
    Storage storage_;
    std::vector<double> doubles_;
    std::vector<float> floats_;
    std::vector<Id> indices_;
    std::vector<Index> offsets_{0};
};

/// LOWDIM_SAMPLES multiplies the number of generated inputs, for a longer search than the tests make.
inline int sample_count(int usual) {
    const char* multiple = std::getenv("LOWDIM_SAMPLES");
    return multiple ? usual * std::stoi(multiple) : usual;
}

/// Calls `test(rows, random)` on sample `number`, whose kind, precision and scale follow from that number.
template <class Test>
void with_sample(int number, Index rows, Index columns, bool sparse, Random& random, Test&& test) {
    check::context = "sample " + std::to_string(number);
    ++check::generated;
    const Sample sample(static_cast<Kind>(number % static_cast<int>(Kind::count)), rows, columns, random.branch(0),
                        random.below(2) ? Precision::float32 : Precision::float64, sparse);
    const double factor = number % 5 ? 1 : std::ldexp(1.0, static_cast<int>(random.below(160)) - 80);
    test(Rows(sample.storage(), {}, std::vector<double>(columns, factor)), random);
}

/// The same on `count` matrices of random shape.
template <class Test>
void for_each_sample(int count, Index most_rows, Test&& test) {
    for (int number = 0; number < sample_count(count); ++number) {
        Random random(number);
        const Index rows = 4 + random.below(most_rows - 3), columns = 1 + random.below(number % 3 ? 12 : 70);
        with_sample(number, rows, columns, random.below(4) == 0, random, test);
    }
}

/// Calls `test(rows, sketch, random)` on matrices that are large enough for a sketch, however flat.
template <class Test>
void for_each_sketched_sample(int count, Test&& test) {
    for (int number = 0; number < sample_count(count); ++number) {
        Random random(number);
        const SubspaceOptions options{.width = number % 2 ? 16 : 32, .least_share = -1};
        const Index rows = 4096 + random.below(200), columns = 96 + random.below(40);
        with_sample(number, rows, columns, false, random, [&](const Rows& made, Random&) {
            test(made, Sketch(made, Subspace::fit(made, options).value()), random);
        });
    }
}

/// A plain loop, independent of the core's kernels.
inline double plain_squared_distance(const double* a, const double* b, Index size) {
    double total = 0;
    for (Index j = 0; j < size; ++j) total += (a[j] - b[j]) * (a[j] - b[j]);
    return total;
}

}  // namespace lowdim
