// Maximum likelihood for a Gaussian mixture, by accelerated expectation and maximization.
#pragma once

#include <optional>

#include "lowdim/cluster/mixture.hpp"

namespace lowdim {

enum class Covariance { full, tied, diagonal, spherical };

struct MixtureModel {
    Covariance covariance;
    /// Added to each column's variance in every component.
    std::vector<double> floor;

    bool diagonal() const { return covariance == Covariance::diagonal || covariance == Covariance::spherical; }
};

/// The Gaussians of a partition, whose clusters lie near `centres`.
Gaussians gaussians_of(const Rows& rows, const Id* labels, Dense<double> centres, const MixtureModel& model);

struct ClimbOptions {
    /// On the estimate of the mean log-likelihood that is still to be gained.
    double tolerance;
    Index max_steps;
};

struct Climb {
    Gaussians gaussians;
    /// The mean over the rows, before the last step.
    double log_likelihood;
    Index steps;
    bool converged;
    /// The best mean log-likelihood after each step.
    std::vector<double> heights;
};

/// Climbs from `start` to a local maximum. Gives nothing if a covariance becomes singular.
std::optional<Climb> climb(const Rows& rows, Gaussians start, const MixtureModel& model, ClimbOptions options);

/// The same from each of several starts.
std::vector<std::optional<Climb>> climb_each(const Rows& rows, const std::vector<Gaussians>& starts,
                                             const MixtureModel& model, ClimbOptions options);

}  // namespace lowdim
