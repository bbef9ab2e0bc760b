#include "lowdim/embed/tsne.hpp"
#include "lowdim/embed/umap.hpp"
#include "lowdim/neighbors/index.hpp"
#include "lowdim/runtime/job.hpp"
#include "samples.hpp"

using namespace lowdim;

TEST(layouts_are_finite_and_the_same_on_any_number_of_threads) {
    for_each_sample(21, 400, [](const Rows& rows, Random& random) {
        const Index size = rows.size(), count = std::min<Index>(size - 1, 11), dimension = 1 + random.below(3);
        Dense<Id> items(size, count);
        Dense<double> distances(size, count);
        NeighborIndex(metric_named("euclidean"), {rows}).graph({items, distances.view()});
        const auto lay_out = [&](int threads) {
            const Job job(threads);
            Dense<float> points(size, dimension), placed(size, dimension);
            for (Index cell = 0; cell < size * dimension; ++cell)
                points[cell % size][cell / size] = static_cast<float>(Random(cell).uniform());
            const Dense<float> weights = membership_weights(distances);
            umap(symmetrize(items, weights, Union::fuzzy), {.epochs = 10}, points);
            umap_place(points, items, weights, {}, placed);
            tsne(symmetrize(items, perplexity_weights(distances, 4), Union::mean), {.steps = 20, .early_steps = 5},
                 placed);
            tsne_place(placed, items, weights, points);
            return points;
        };
        const Dense<float> one = lay_out(1), three = lay_out(3);
        for (Index row = 0; row < size; ++row) {
            for (Index axis = 0; axis < dimension; ++axis)
                CHECK(std::isfinite(one[row][axis]) && one[row][axis] == three[row][axis]);
        }
    });
}
