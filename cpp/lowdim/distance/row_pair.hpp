// The raw cells of two rows, column by column, whether dense or sparse.
#pragma once

#include <stdexcept>
#include <string>

#include "lowdim/distance/pairs.hpp"
#include "lowdim/kernels/simd.hpp"

namespace lowdim {

template <class A, class B>
struct RowPair {
    const Side &queries, &items;
    Index query, item;
    const A* a;
    const B* b;
    Range a_cells = queries.rows.storage().cells(query), b_cells = items.rows.storage().cells(item);
    /// The factor into working coordinates.
    double gain = items.rows.factor()[0];

    Index dimension() const { return queries.rows.dimension(); }

    /// Calls `visit(x, y)` for each column that either row stores, and returns how many there were.
    template <class Visit>
    Index zip(Visit&& visit) const {
        if (!queries.rows.sparse()) {
            for (Index j = 0; j < a_cells.size(); ++j)
                visit(double(a[a_cells.begin + j]), double(b[b_cells.begin + j]));
            return a_cells.size();
        }
        Index count = 0;
        for (Index p = a_cells.begin, q = b_cells.begin; p < a_cells.end || q < b_cells.end; ++count) {
            const Index i = p < a_cells.end ? queries.rows.storage().indices[p] : dimension();
            const Index j = q < b_cells.end ? items.rows.storage().indices[q] : dimension();
            const double x = i <= j ? a[p++] : 0, y = j <= i ? b[q++] : 0;
            visit(x, y);
        }
        return count;
    }

    /// The sum over all columns of the product of the two values that `terms(x, y)` gives, for scalars or vectors.
    template <class Terms>
    double sum_of_products(Terms&& terms) const {
        if (!queries.rows.sparse()) {
            return simd::long_sum_of_products(
                a_cells.size(), [&](auto at) { return terms(at(a + a_cells.begin), at(b + b_cells.begin)); });
        }
        LongSum total;
        const Index stored = zip([&](double x, double y) { total += terms(x, y).first * terms(x, y).second; });
        return total.total() +
               static_cast<double>(dimension() - stored) * terms(0.0, 0.0).first * terms(0.0, 0.0).second;
    }
    template <class Term>
    double sum(Term&& term) const {
        return sum_of_products([&]<class V>(V x, V y) { return std::pair{term(x, y), V{} + 1}; });
    }
    template <class Term>
    double sum_of_squares(Term&& term) const {
        return sum_of_products([&](auto x, auto y) { return std::pair{term(x, y), term(x, y)}; });
    }

    [[noreturn]] void refuse(const char* reason) const {
        throw std::invalid_argument("Rows " + std::to_string(query) + " and " + std::to_string(item) + " " + reason);
    }
};

}  // namespace lowdim
