#include "lowdim/cluster/seeding.hpp"

#include <cmath>

namespace lowdim {

std::vector<Id> random_rows(const Problem& problem, Index count, Random random) {
    std::vector<Id> rows = consecutive({0, problem.rows.size()});
    if (problem.weights.values) {
        // The smallest exponential keys are a weighted sample (Efraimidis and Spirakis, 2006).
        std::vector<double> keys(rows.size());
        for (Id row : rows) keys[row] = -std::log1p(-random.uniform()) / problem.weights[row];
        std::ranges::partial_sort(rows, rows.begin() + count, {}, [&](Id row) { return std::pair{keys[row], row}; });
    } else {
        for (Index place = 0; place < count; ++place)
            std::swap(rows[place], rows[place + random.below(std::ssize(rows) - place)]);
    }
    rows.resize(count);
    return rows;
}

Points random_label_means(const Problem& problem, Index count, Random random) {
    std::vector<Id> labels(problem.rows.size());
    for (Id& label : labels) label = static_cast<Id>(random.below(count));
    const std::vector<Id> founders = random_rows(problem, count, random.branch(0));
    for (Id cluster = 0; cluster < count; ++cluster) labels[founders[cluster]] = cluster;
    Points means(Dense<double>(count, problem.rows.dimension()));
    ClusterSums(problem, labels, count).write_means(means);
    return means;
}

}  // namespace lowdim
