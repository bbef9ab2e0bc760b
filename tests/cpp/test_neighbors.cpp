#include "lowdim/distance/pair_tile.hpp"
#include "lowdim/neighbors/brute_force.hpp"
#include "lowdim/neighbors/candidates.hpp"
#include "lowdim/neighbors/group.hpp"
#include "lowdim/neighbors/index.hpp"
#include "lowdim/neighbors/signs.hpp"
#include "lowdim/runtime/job.hpp"
#include "samples.hpp"

using namespace lowdim;

namespace {

std::vector<Neighbor> plain_order(const Pairs& pairs, Id query) {
    std::vector<Neighbor> order;
    for (Id item = 0; item < pairs.items().size(); ++item) {
        if (item != query) order.push_back({pairs.key(query, item), item});
    }
    std::ranges::sort(order, std::less{});
    return order;
}

}  // namespace

TEST(pruned_neighbors_are_those_of_a_plain_sort) {
    const Job job(2);
    for_each_sample(140, 1200, [](const Rows& rows, Random& random) {
        const Metric metric = metric_named(random.below(3) ? "euclidean" : "inner_product");
        const Pairs pairs(metric, {rows}, {rows});
        const Index count = 1 + random.below(std::min<Index>(rows.size() - 1, 40));
        Dense<Id> items(rows.size(), count);
        Dense<double> distances(rows.size(), count);
        NeighborIndex(metric, {rows}).graph({items, distances.view()});
        for (Id query : spread_sample(rows.size(), 30)) {
            const std::vector<Neighbor> order = plain_order(pairs, query);
            for (Index place = 0; place < count; ++place) CHECK(items[query][place] == order[place].item);
        }
    });
}

TEST(a_few_queries_among_many_cells_are_exact) {
    const Job job(2);
    for (int number = 0; number < sample_count(21); ++number) {
        Random random(number);
        with_sample(number, 2000, 2 + random.below(40), false, random, [](const Rows& rows, Random&) {
            const CopiedRows<double> copied(rows, consecutive({0, rows.size()})), first(rows, consecutive({0, 40}));
            const Rows items(copied.storage);
            const Pairs pairs(metric_named("euclidean"), {items}, {items});
            NeighborIndex index(metric_named("euclidean"), {items});
            Dense<Id> all(items.size(), 5), few(40, 5);
            Dense<double> distances(items.size(), 5);
            index.graph({all, distances.view()});
            index.query({Rows(first.storage)}, {consecutive({0, 40})}, 1, {few, distances.view()});
            for (Id query = 0; query < 40; ++query) CHECK(few[query][4] == plain_order(pairs, query)[4].item);
        });
    }
}

TEST(candidate_lists_keep_the_smallest_offers_once) {
    Random random(0);
    for (Index width : {8, 24, 104}) {
        CandidateLists lists(1, width);
        std::vector<float> keys(300);
        // Some tie, and some are estimates below zero.
        for (float& key : keys) key = static_cast<float>(random.below(100)) - 2;
        std::vector<std::pair<float, Id>> offered;
        for (int visit = 0; visit < 60; ++visit) {
            std::vector<CandidateLists::Offer> offers;
            for (Index item = random.below(60); item < 300; item += 1 + random.below(60)) {
                offers.push_back(CandidateLists::offer_of(keys[item], static_cast<Id>(item)));
                offered.emplace_back(std::max(keys[item], 0.0f), item);
            }
            const Index count = std::ssize(offers);
            offers.resize(count + CandidateLists::offers_at_once);
            lists.offer(0, offers.data(), count);
        }
        std::ranges::sort(offered);
        offered.erase(std::ranges::unique(offered).begin(), offered.end());
        for (Index place = 0; place < width; ++place)
            CHECK(CandidateLists::item_of(lists.entry(0, place)) == offered[place].second);
        CHECK(std::abs(lists.limit(0) - offered[width - 1].first) < 1e-30f);
    }
}

TEST(signs_estimate_keys_without_bias_and_with_their_stated_error) {
    for (Index dimension : {128, 250, 1100}) {
        // A few columns hold most of the spread, so unrotated signs would say little.
        Random random(dimension);
        std::vector<double> cells(400 * dimension);
        for (Index cell = 0; cell < std::ssize(cells); ++cell)
            cells[cell] = (2 * random.uniform() - 1) / std::sqrt(static_cast<double>(1 + cell % dimension));
        const Rows rows(Storage{400, dimension, Precision::float64, cells.data()});
        for (const char* name : {"euclidean", "inner_product"}) {
            const Pairs pairs(metric_named(name), {rows}, {rows});
            const Cells grouped(rows, pairs.keys(), 400);
            const Signs signs(rows, grouped, pairs.keys());
            double sum = 0, squares = 0, count = 0;
            for (Id query = 0; query < 20; ++query) {
                for (Id cell = 0; cell < grouped.centres.size(); ++cell) {
                    double key = grouped.centres.squared_distance(cell, rows, query);
                    if (pairs.keys() == Keys::products)
                        key -= rows.squared_norm(query) + grouped.centres.squared_norms[cell];
                    Dense<float> found(2, 400 + SignVectors::block_size);
                    for (int errors : {0, 1}) {
                        signs.estimate(signs.prepare(rows, query), cell, static_cast<float>(key),
                                       static_cast<float>(errors), found[errors]);
                    }
                    for (Index place = 0; Id item : grouped.all[cell].items) {
                        const double z =
                            (found[0][place] - pairs.key(query, item)) / (found[0][place] - found[1][place]);
                        sum += z, squares += z * z, ++count, ++place;
                    }
                }
            }
            CHECK(std::abs(sum / count) < 0.1 && squares / count > 0.8 && squares / count < 1.25);
        }
    }
}

TEST(every_coding_gives_the_same_exact_neighbors) {
    const Job job(2);
    for (int number = 0; number < sample_count(21); ++number) {
        Random random(number);
        with_sample(number, 600, 25 + random.below(300), false, random, [](const Rows& rows, Random&) {
            const std::vector<Id> everyone = consecutive({0, rows.size()}), queries = consecutive({0, 7});
            for (const char* name : {"euclidean", "inner_product"}) {
                const Pairs pairs(metric_named(name), {rows}, {rows});
                for (const Coding coding : {Coding(Float32Coding{}), Coding(Int16Coding{}), Coding(Int8Coding{})}) {
                    Cell cell{everyone, {}};
                    pack_items(cell, rows, coding, pairs.keys());
                    Group group(pairs, {everyone}, queries, 10, coding);
                    group.scan(cell, queries);
                    Dense<Id> items(7, 10);
                    Dense<double> distances(7, 10);
                    group.write({items, distances.view()});
                    for (Id query : queries) {
                        const std::vector<Neighbor> order = plain_order(pairs, query);
                        for (Index place = 0; place < 10; ++place) CHECK(items[query][place] == order[place].item);
                    }
                }
            }
        });
    }
}

TEST(descent_is_the_same_on_any_number_of_threads_and_reaches_its_goal) {
    for (int number = 0; number < sample_count(7); ++number) {
        Random random(number);
        with_sample(number, 1500, 5 + random.below(60), false, random, [](const Rows& rows, Random&) {
            const Pairs pairs(metric_named("euclidean"), {rows}, {rows});
            const auto descend = [&](int threads) {
                const Job job(threads);
                Dense<Id> items(rows.size(), 8);
                Dense<double> distances(rows.size(), 8);
                if (!graph_by_descent(pairs, {.recall = 0.97, .forced = true}, {items, distances.view()})) items = {};
                return items;
            };
            const Dense<Id> one = descend(1), three = descend(3);
            // Groups that lie 1e5 apart, and scales beyond float32, are left to the exact search.
            CHECK(one.rows() == three.rows() &&
                  (one.rows() > 0 || rows.squared_norm(0) > 1e9 || rows.factor()[0] != 1));
            if (one.rows() == 0) return;
            double found = 0;
            for (Id row = 0; row < rows.size(); ++row) {
                CHECK(std::equal(one[row], one[row] + 8, three[row]) && std::count(one[row], one[row] + 8, row) == 0);
                if (row % 15 != 0) continue;
                const double last = plain_order(pairs, row)[7].key;
                for (Id item : std::span(one[row], 8)) found += pairs.key(row, item) <= last;
            }
            CHECK(found >= 0.95 * 800);
        });
    }
}

TEST(threads_share_an_index_while_its_cells_are_rebuilt) {
    const Sample sample(Kind::blobs, 3000, 30, Random(0));
    const Rows rows(sample.storage());
    const Pairs pairs(metric_named("euclidean"), {rows}, {rows});
    NeighborIndex index(metric_named("euclidean"), {rows});
    std::atomic<int> wrong = 0;
    const auto ask = [&](Id first) {
        const Job job(2);
        for (Id query = first; query < first + 30; ++query) {
            const CopiedRows<double> copied(rows, {&query, 1});
            Dense<Id> items(1, 3);
            Dense<double> distances(1, 3);
            index.query({Rows(copied.storage)}, {{&query, 1}}, 1, {items, distances.view()});
            wrong += items[0][2] != plain_order(pairs, query)[2].item;
        }
    };
    std::thread other(ask, 100);
    ask(0);
    other.join();
    CHECK(wrong == 0);
}

TEST(tiles_and_ranks_agree_with_single_pairs) {
    for_each_sample(140, 150, [](const Rows& rows, Random& random) {
        const char* names[] = {"sqeuclidean", "manhattan", "chebyshev", "hamming", "canberra", "braycurtis"};
        const Pairs pairs(metric_named(names[random.below(6)]), {rows}, {rows});
        const Range some{0, std::min(rows.size(), PairTile::height)};
        PairTile tile(pairs, {0, rows.size()});
        const View<double> keys = tile.keys(some);
        for (Index item = 0; item < some.end; ++item) {
            for (Index query = 0; query < rows.size(); ++query) {
                CHECK(std::abs(keys[item][query] - pairs.key(query, item)) <=
                      PairTile::accuracy * pairs.key(query, item));
            }
        }

        const std::vector<Id> everyone = consecutive({0, rows.size()});
        Dense<Id> items(rows.size(), 3), ranks(rows.size(), 3);
        Dense<double> distances(rows.size(), 3);
        brute_force_neighbors(pairs, {everyone}, {items, distances.view()});
        neighbor_ranks(pairs, {everyone}, items, ranks);
        for (Id query : everyone) CHECK(ranks[query][0] == 0 && ranks[query][1] == 1 && ranks[query][2] == 2);
    });
}
