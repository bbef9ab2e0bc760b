#include "lowdim/distance/pairs.hpp"

#include "lowdim/distance/metrics.hpp"

namespace lowdim {

Metric metric_named(std::string_view name) {
    const auto found = std::ranges::find(
        metrics, name, [](const auto& any) { return std::visit([](auto metric) { return metric.name; }, any); });
    if (found == metrics.end()) throw std::invalid_argument("There is no such metric.");
    return static_cast<Metric>(found - metrics.begin());
}

Pairs::Pairs(Metric metric, Side queries, Side items)
    : metric_(metric), queries_(queries), items_(items), unit_(1 / items.rows.factor()[0]) {
    if (!with_metric(metric, [&]<class M>(M) { return M::can_pair(queries.rows, items.rows); }))
        throw std::invalid_argument("The two sets of rows do not match.");
}

Keys Pairs::keys() const {
    if (!queries().zero_rows().empty() || !items().zero_rows().empty() || items_.shifts) return Keys::other;
    return with_metric(metric_, []<class M>(M) { return M::keys; });
}

double Pairs::key(Index query, Index item) const {
    return queries().storage().visit([&]<class A>(const A* a) {
        return items().storage().visit([&]<class B>(const B* b) {
            const RowPair<A, B> pair{queries_, items_, query, item, a, b};
            return with_metric(metric_, [&]<class M>(M) { return M::key(pair); });
        });
    });
}

void Pairs::compute_keys(Index query, std::span<const Id> item_ids, double* keys) const {
    queries().storage().visit([&]<class A>(const A* a) {
        items().storage().visit([&]<class B>(const B* b) {
            with_metric(metric_, [&]<class M>(M) {
                for (Id item : item_ids) *keys++ = M::key(RowPair<A, B>{queries_, items_, query, item, a, b});
            });
        });
    });
}

double Pairs::distance(double key) const {
    return with_metric(metric_, [&]<class M>(M) { return M::distance(simd::broadcast(key), unit_)[0]; });
}

void Pairs::to_distances(double* keys, Index count) const {
    with_metric(metric_, [=, unit = unit_]<class M>(M) {
        for (Index first = 0; first < count; first += simd::lanes<double>)
            simd::store(keys + first, M::distance(simd::load(keys + first), unit));
    });
}

}  // namespace lowdim
