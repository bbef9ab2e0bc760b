#include "lowdim/cluster/lloyd.hpp"

#include "lowdim/cluster/assignment.hpp"
#include "lowdim/runtime/job.hpp"

namespace lowdim {

Partition lloyd(const Problem& problem, Points centres, const LloydOptions& options) {
    Partition partition{std::move(centres), std::vector<Id>(problem.rows.size())};
    Assignment assignment(problem, partition, options.prune);
    const auto fresh_sums = [&] { return ClusterSums(problem, partition.labels, partition.centres.size()); };
    ClusterSums sums = fresh_sums();

    /// Moves each centre to its cluster's mean, and then each row to its nearest centre.
    const auto step = [&] {
        if (sums.any_empty()) {
            for (Id row : repair_empty_clusters(problem, partition)) assignment.forget(row);
            sums = fresh_sums();
        }
        sums.write_means(partition.centres);
        return assignment.update();
    };

    double least_gain = 0;
    while (!partition.converged && partition.iterations < options.max_iterations) {
        report_progress("Lloyd passes", ++partition.iterations, options.max_iterations);
        std::vector<Move> moves = step();
        if (options.least_gain > 0 && partition.iterations == 1)
            least_gain = options.least_gain * sum_of_squares(problem, partition);
        double gain = 0;
        for (Index cluster = 0; cluster < partition.centres.size(); ++cluster)
            gain += sums.weights()[cluster] * assignment.shifts()[cluster] * assignment.shifts()[cluster];
        const bool is_slow = assignment.squared_shift() <= options.tolerance || gain < least_gain;
        if (moves.empty() && options.confirm && sums.is_running()) {
            sums = fresh_sums();
            moves = step();
        }
        const bool is_last = partition.iterations == options.max_iterations;
        if (!is_last) sums.apply(moves);
        partition.converged = moves.empty() || (is_slow && !is_last && !sums.any_empty());
        // As in R, the pass that finds nothing to move counts too.
        partition.iterations += moves.empty() && !is_last;
    }
    return partition;
}

}  // namespace lowdim
