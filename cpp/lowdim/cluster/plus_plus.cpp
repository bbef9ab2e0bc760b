#include <cmath>
#include <numeric>

#include "lowdim/cluster/seeding.hpp"
#include "lowdim/distance/nearest.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Sketches are used, and stay in use, while they leave less than this share of the pairs open. Benchmark: seeding.
constexpr double open_share_to_start_sketch = 0.1, open_share_to_keep_sketch = 0.25;
/// The same for 8-bit codes, which are given up for good. Benchmark: kmeans-codebook.
constexpr double open_share_to_start_bytes = 0.006, open_share_to_keep_bytes = 0.03;
/// The candidates that one pass scores, at first and at most, and the rows above which their claims must be kept few.
constexpr Index usual_candidates = 96, most_candidates = 256, many_rows = 1 << 21;

/// Each row's squared distance to its nearest seed, with weighted totals per block for drawing rows.
class SeedDistances {
public:
    explicit SeedDistances(const Problem& problem)
        : problem_(problem),
          blocks_(problem.rows.size(), std::clamp<Index>(screening_blocks(problem.rows, 1)[0].size(), 768, 4096)),
          distances_(problem.rows.size(), 1.0),
          totals_(blocks_.count()) {
        // Equal distances make the first draw follow the weights alone.
        for (Range block : blocks_) add_up(block);
    }

    const Blocks& blocks() const { return blocks_; }
    double operator[](Index row) const { return distances_[row]; }
    bool exhausted() const { return std::ranges::max(totals_) == 0; }

    Id draw(Random& random) const {
        double remaining = random.uniform() * std::accumulate(totals_.begin(), totals_.end(), 0.0);
        const auto walk = [&](Range range, auto&& mass_of) {
            Index chosen = range.begin;
            for (Index item = range.begin; item < range.end; ++item) {
                const double mass = mass_of(item);
                if (mass > 0) chosen = item;
                if (remaining < mass) break;
                remaining -= mass;
            }
            return chosen;
        };
        const Index block = walk({0, blocks_.count()}, [&](Index number) { return totals_[number]; });
        return static_cast<Id>(
            walk(blocks_[block], [&](Index row) { return problem_.weights[row] * distances_[row]; }));
    }

    void start_from(Id seed) {
        const Points point(problem_.rows.gather({&seed, 1}));
        parallel_for(blocks_, [&](Range block) {
            for (Index row = block.begin; row < block.end; ++row)
                distances_[row] =
                    std::min(point.squared_distance(0, problem_.rows, RowAndNext::in(block, row)), farthest);
            add_up(block);
        });
    }

    /// Call `add_up` on the row's block afterwards.
    void offer(Index row, double distance) { distances_[row] = std::min(distances_[row], distance); }

    void add_up(Range block) {
        const double *distances = &distances_[block.begin], *weights = problem_.weights.values;
        totals_[blocks_.number_of(block)] =
            weights ? simd::dot(distances, weights + block.begin, block.size()) : simd::total(distances, block.size());
    }

private:
    /// Keeps the totals finite, even for a remote row of negligible weight.
    static constexpr double farthest = 1e280;

    const Problem& problem_;
    Blocks blocks_;
    std::vector<double> distances_, totals_;
};

/// Candidates for several seeds, drawn ahead so that one pass over the rows scores them all.
///
/// Distances only fall as seeds are added. So a candidate can claim only rows that it would have claimed when it was
/// drawn. And keeping it with the probability (its distance now) / (its distance then) makes it an exact draw from
/// the distances as they now stand.
class Candidates {
public:
    Candidates(const Problem& problem, SeedDistances& distances, Index size, const Sketch* sketch, bool bytes,
               Random& random)
        : problem_(problem), distances_(distances), claims_(distances.blocks().count()) {
        for (Index candidate = 0; candidate < size; ++candidate) {
            rows_.push_back(distances.draw(random));
            distances_when_drawn_.push_back(distances[rows_.back()]);
        }
        points_ = Points(problem.rows.gather(rows_));
        const Screen screen(problem.rows, points_, sketch, bytes);
        parallel_for(distances.blocks(),
                     [&](Range block) { claims_[distances.blocks().number_of(block)] = find_claims(screen, block); });
    }

    /// The share of all pairs of a row and a candidate that the first bounds did not rule out.
    double contested_share() const {
        return static_cast<double>(contested_) / static_cast<double>(problem_.rows.size() * points_.size());
    }

    /// The next `count` candidates that are kept, or none if the pool runs out.
    std::vector<Index> take(Index count, Random& random) {
        std::vector<Index> taken;
        for (; std::ssize(taken) < count; ++next_) {
            if (next_ == points_.size()) return {};
            const double now = distances_[rows_[next_]], then = distances_when_drawn_[next_];
            if (random.uniform() * then < now || now == then) taken.push_back(next_);
        }
        return taken;
    }

    /// The candidate that would lower the total most.
    Index best_of(const std::vector<Index>& candidates) const {
        std::vector<double> gains(candidates.size());
        parallel_for(blocks_by_cost(std::ssize(candidates), problem_.rows.size()), [&](Range some) {
            for (Index place = some.begin; place < some.end; ++place) gains[place] = gain_of(candidates[place]);
        });
        // Gains that agree to the rounding of the tiles are tied, and the first drawn wins.
        const double good = std::ranges::max(gains) * (1 - 1e-4);
        return candidates[std::ranges::find_if(gains, [&](double gain) { return !(gain < good); }) - gains.begin()];
    }

    /// Makes a seed of the candidate, and returns its row.
    Id plant(Index candidate) {
        parallel_for(distances_.blocks(), [&](Range block) {
            std::vector<Id> rows;
            for (const auto [row, distance] : claims_[distances_.blocks().number_of(block)].of(candidate)) {
                if (0.98 * distance - 1e-37 < distances_[row]) rows.push_back(row);
            }
            for (Index place = 0; place < std::ssize(rows); ++place) {
                distances_.offer(rows[place],
                                 points_.squared_distance(candidate, problem_.rows, RowAndNext::at(rows, place)));
            }
            if (!rows.empty()) distances_.add_up(block);
        });
        return rows_[candidate];
    }

private:
    struct Claim {
        Id row;
        float distance;  ///< At most 1% too high: good enough to rank the candidates.
    };

    /// The claims on one block of rows.
    struct Claims {
        std::vector<Claim> all;
        std::vector<Id> ends{0};  ///< Those of candidate c lie between ends[c] and ends[c + 1].
        std::span<const Claim> of(Index candidate) const {
            return {all.begin() + ends[candidate], all.begin() + ends[candidate + 1]};
        }
    };

    Claims find_claims(const Screen& screen, Range task) {
        const std::vector<Id> rows = consecutive(task);
        Dense<Claim> found(points_.size(), task.size(), Unset{});
        std::vector<Id> counts(points_.size());
        Index contested = 0;
        BoundsTile tile(screen);
        for (Range block : Blocks(task.size(), tile.height())) {
            tile.fill(std::span(rows).subspan(block.begin, block.size()));
            for (Index r = 0; r < block.size(); ++r) {
                const Id row = rows[block.begin + r];
                const double current = distances_[row];
                if (current == 0) continue;
                const float limit = static_cast<float>(current * (1 + 1e-6));
                for_each_within(tile.bounds(r), points_.size(), limit, [&](Id candidate) {
                    ++contested;
                    const double lower = screen.sketched()
                                             ? tile.tighten(r, candidate, std::min(r + 1, block.size() - 1))
                                             : tile.bounds(r)[candidate];
                    if (lower >= current) return;
                    const double upper = tile.upper(r, candidate);
                    const double distance = upper - lower < 0.02 * lower
                                                ? (lower + upper) / 2
                                                : points_.squared_distance(candidate, problem_.rows, row);
                    found[candidate][counts[candidate]++] = {row, static_cast<float>(std::min(distance, 1e37))};
                });
            }
        }
        contested_ += contested;

        Claims claims;
        claims.all.reserve(std::accumulate(counts.begin(), counts.end(), Index{0}));
        for (Index candidate = 0; candidate < points_.size(); ++candidate) {
            claims.all.insert(claims.all.end(), found[candidate], found[candidate] + counts[candidate]);
            claims.ends.push_back(static_cast<Id>(claims.all.size()));
        }
        return claims;
    }

    double gain_of(Index candidate) const {
        double gain = 0;
        for (const Claims& claims : claims_) {
            for (const auto [row, distance] : claims.of(candidate))
                gain += problem_.weights[row] * std::max(distances_[row] - distance, 0.0);
        }
        return gain;
    }

    const Problem& problem_;
    SeedDistances& distances_;
    std::vector<Id> rows_;
    std::vector<double> distances_when_drawn_;
    Points points_;
    std::vector<Claims> claims_;
    std::atomic<Index> contested_ = 0;
    Index next_ = 0;
};

/// A candidate claims about 1 / seeds of the rows. Steps in proportion to the seeds thus keep most candidates valid,
/// and the claims near 2 * trials a row: a quarter of that where the rows are so many that memory matters.
Index pool_size(Index rows, Index seeds, Index missing, Index trials) {
    const Index steps = std::min({rows < many_rows ? 2 * seeds : divide_up(seeds, 2), missing,
                                  divide_up(std::clamp(seeds / 3, usual_candidates, most_candidates), trials)});
    return steps == 1 ? trials : round_up(steps * trials * 9 / 8, 16);
}

/// Completes `seeds` with the first rows that are not yet among them.
void fill_with_unused_rows(std::vector<Id>& seeds, Index count, Index rows) {
    std::vector<bool> used(rows);
    for (Id seed : seeds) used[seed] = true;
    for (Id row = 0; std::ssize(seeds) < count; ++row) {
        if (!used[row]) seeds.push_back(row);
    }
}

}  // namespace

std::vector<Id> kmeans_plus_plus(const Problem& problem, Index count, Random random, Index trials) {
    if (trials == 0) trials = 2 + static_cast<Index>(std::log(static_cast<double>(count)));
    SeedDistances distances(problem);
    std::vector<Id> seeds{distances.draw(random)};
    if (count > 1) distances.start_from(seeds[0]);

    bool sketch_pays = false, bytes_pay = false;
    bool may_try_bytes = !problem.sketch && !problem.rows.sparse() && bytes_are_faster(problem.rows.dimension());
    while (std::ssize(seeds) < count && !distances.exhausted()) {
        report_progress("Seeding", seeds.size(), count);
        const Index size = pool_size(problem.rows.size(), std::ssize(seeds), count - std::ssize(seeds), trials);
        Candidates pool(problem, distances, size, sketch_pays ? problem.sketch : nullptr, bytes_pay, random);
        sketch_pays = pool.contested_share() < (sketch_pays ? open_share_to_keep_sketch : open_share_to_start_sketch);
        if (bytes_pay && pool.contested_share() > open_share_to_keep_bytes) may_try_bytes = false;
        bytes_pay = may_try_bytes && (bytes_pay || pool.contested_share() < open_share_to_start_bytes);
        while (std::ssize(seeds) < count) {
            const std::vector<Index> candidates = pool.take(trials, random);
            if (candidates.empty()) break;
            seeds.push_back(pool.plant(pool.best_of(candidates)));
        }
    }
    fill_with_unused_rows(seeds, count, problem.rows.size());
    return seeds;
}

}  // namespace lowdim
