#include <map>
#include <numeric>

#include "lowdim/cluster/hartigan.hpp"
#include "lowdim/cluster/kmeans.hpp"
#include "lowdim/cluster/lloyd.hpp"
#include "lowdim/cluster/seeding.hpp"
#include "lowdim/distance/nearest.hpp"
#include "lowdim/runtime/job.hpp"
#include "samples.hpp"

using namespace lowdim;

namespace {

Points some_rows(const Rows& rows, Random& random) {
    const Index count = 2 + random.below(std::min<Index>(rows.size() - 2, 40));
    return Points(rows.gather(random_rows({rows}, count, random.branch(1))));
}

std::vector<double> some_weights(const Rows& rows, Random& random) {
    std::vector<double> weights(random.below(3) == 0 ? rows.size() : 0);
    for (double& weight : weights) weight = std::exp(4 * random.uniform());
    return weights;
}

}  // namespace

TEST(the_nearest_point_is_that_of_a_plain_search) {
    for_each_sample(300, 300, [](const Rows& rows, Random& random) {
        const Points points = some_rows(rows, random);
        const TwoNearest found = two_nearest_points(rows, points);
        CHECK(found.first == nearest_points(rows, points));
        for (Id row = 0; row < rows.size(); ++row) {
            std::vector<Id> order = consecutive({0, points.size()});
            std::ranges::stable_sort(order, {}, [&](Id point) { return points.squared_distance(point, rows, row); });
            CHECK(found.first[row] == order[0] && found.second[row] == order[1]);
            const double plain =
                plain_squared_distance(rows.gather({&row, 1})[0], points.coordinates[0], rows.dimension());
            CHECK(std::abs(points.squared_distance(0, rows, row) - plain) <= 1e-11 * plain);
        }
    });
}

TEST(pruning_does_not_change_lloyd) {
    const Job job(2);
    for_each_sample(300, 900, [](const Rows& rows, Random& random) {
        const std::vector<double> weights = some_weights(rows, random);
        const Problem problem{rows, {weights.empty() ? nullptr : weights.data()}};
        const Points start = some_rows(rows, random);
        const Partition pruned = lloyd(problem, start), plain = lloyd(problem, start, {.prune = false});
        CHECK(pruned.converged && pruned.labels == plain.labels && pruned.iterations == plain.iterations);
        CHECK(pruned.labels == nearest_points(rows, pruned.centres));
    });
}

TEST(bounds_on_groups_of_centres_do_not_change_lloyd) {
    const Job job(2);
    for (int number = 0; number < sample_count(7); ++number) {
        Random random(number);
        with_sample(number, 4200, 25 + random.below(40), false, random, [](const Rows& rows, Random& draws) {
            const Points start(rows.gather(spread_sample(rows.size(), 512 + draws.below(60))));
            CHECK(lloyd({rows}, start, {.max_iterations = 5}).labels ==
                  lloyd({rows}, start, {.max_iterations = 5, .prune = false}).labels);
        });
    }
}

TEST(a_costly_fit_is_as_good_as_rs_default_and_leaves_every_row_at_its_nearest_centre) {
    const Job job(2);
    for (Kind kind : {Kind::blobs, Kind::low_rank, Kind::mostly_zero}) {
        const Sample sample(kind, 5000, 30, Random(0));
        const Rows rows(sample.storage());
        const KMeansResult early = kmeans({rows}, {.clusters = 150, .costly_pass = 0});
        const KMeansResult as_in_r = kmeans({rows}, {.clusters = 150,
                                                     .refinement = Refinement::hartigan,
                                                     .seeding = Seeding::random_rows,
                                                     .max_iterations = 10});
        CHECK(early.partition.converged && early.partition.labels == nearest_points(rows, early.partition.centres));
        CHECK(early.start_totals[0] < as_in_r.start_totals[0]);
    }
}

TEST(pruning_does_not_change_hartigan_wong) {
    const Job job(2);
    for_each_sample(300, 900, [](const Rows& rows, Random& random) {
        const std::vector<double> weights = some_weights(rows, random);
        const Problem problem{rows, {weights.empty() ? nullptr : weights.data()}};
        const Points start = some_rows(rows, random);
        const Partition pruned = hartigan_wong(problem, start), plain = hartigan_wong(problem, start, {.prune = false});
        CHECK(pruned.converged && pruned.labels == plain.labels && pruned.iterations == plain.iterations);
    });
}

TEST(a_sketch_changes_neither_seeding_nor_lloyd) {
    const Job job(2);
    for_each_sketched_sample(7, [](const Rows& rows, const Sketch& sketch, Random& random) {
        const Problem plain{rows}, sketched{.rows = rows, .sketch = &sketch};
        const std::vector<Id> seeds = kmeans_plus_plus(plain, 8 + random.below(50), Random(1));
        CHECK(seeds == kmeans_plus_plus(sketched, std::ssize(seeds), Random(1)));
        const Points start(rows.gather(seeds));
        CHECK(lloyd(sketched, start, {.max_iterations = 6}).labels ==
              lloyd(plain, start, {.max_iterations = 6, .prune = false}).labels);
    });
}

TEST(pooled_seeds_are_distributed_as_if_drawn_one_by_one) {
    const std::vector<double> cells{0, 1, 3, 7, 12, 20}, weights{3, 1, 2, 1, 1, 0.5};
    const Rows rows({6, 1, Precision::float64, cells.data()});
    const auto cost = [&](const std::vector<Id>& seeds, Id row) {
        double nearest = seeds.empty() ? 1 : 1e9;
        for (Id seed : seeds) nearest = std::min(nearest, std::pow(cells[row] - cells[seed], 2));
        return weights[row] * nearest;
    };
    const auto total = [&](const std::vector<Id>& seeds) {
        double sum = 0;
        for (Id row = 0; row < 6; ++row) sum += cost(seeds, row);
        return sum;
    };
    // Every sequence of four seeds, each after the first the better of two draws.
    std::map<std::vector<Id>, double> chances{{{}, 1.0}};
    for (int step = 0; step < 4; ++step) {
        std::map<std::vector<Id>, double> longer;
        for (const auto& [seeds, chance] : chances) {
            for (Id pair = 0; pair < 36; ++pair) {
                std::vector<Id> first = seeds, second = seeds;
                first.push_back(pair / 6), second.push_back(pair % 6);
                const double both = cost(seeds, first.back()) * cost(seeds, second.back()) / std::pow(total(seeds), 2);
                if (both > 0) longer[step > 0 && total(second) < total(first) ? second : first] += chance * both;
            }
        }
        chances = longer;
    }
    constexpr int draws = 20000;
    std::map<std::vector<Id>, int> counts;
    for (int draw = 0; draw < draws; ++draw) ++counts[kmeans_plus_plus({rows, {weights.data()}}, 4, Random(draw), 2)];
    CHECK(std::ranges::all_of(counts, [&](const auto& seen) { return chances.contains(seen.first); }));
    for (const auto& [seeds, chance] : chances)
        CHECK(std::abs(counts[seeds] - draws * chance) < 4 * std::sqrt(draws * chance) + 2);
}

TEST(pruning_does_not_change_lloyd_on_long_rows) {
    const Job job(2);
    for (int kind = 0; kind < static_cast<int>(Kind::count); ++kind) {
        const Sample sample(static_cast<Kind>(kind), 1500, 100, Random(kind), Precision::float32);
        const Rows rows(sample.storage());
        const Points start(rows.gather(random_rows({rows}, 13, Random(0))));
        CHECK(lloyd({rows}, start).labels == lloyd({rows}, start, {.prune = false}).labels);
    }
}

TEST(wide_sparse_rows_get_the_hartigan_wong_partition_of_dense_ones) {
    const Job job(2);
    for (int number = 0; number < sample_count(4); ++number) {
        const Sample sparse(Kind::mostly_zero, 400, 30, Random(number), Precision::float64, true);
        const Sample dense(Kind::mostly_zero, 400, 30, Random(number));
        Storage wide = sparse.storage();
        wide.columns = 3000;
        const Rows wide_rows(wide), narrow_rows(dense.storage());
        const std::vector<Id> seeds = random_rows({narrow_rows}, 9, Random(number));
        const Partition expected = hartigan_wong({narrow_rows}, Points(narrow_rows.gather(seeds)), {.prune = false});
        const Partition found = hartigan_wong({wide_rows}, Points(wide_rows.gather(seeds)));
        CHECK(found.labels == expected.labels && found.iterations == expected.iterations);
    }
}
