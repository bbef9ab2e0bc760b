// One bit for each coordinate of an item, from which its key is estimated (RaBitQ; Gao and Long, 2024).
//
// Let r be an item's offset from the centre c of its cell, and s the signs of r after a random rotation. For any v,
// r.v is estimated without bias by (|r|^2 / s.r) s.v, with a standard error of at most 0.76 |r| |v| / sqrt(d).
// A squared distance is |q - c|^2 + |r|^2 - 2 r.(q - c), and the key of an inner product is -2 q.c - 2 r.q.
#pragma once

#include "lowdim/kernels/rotation.hpp"
#include "lowdim/kernels/sign_products.hpp"
#include "lowdim/neighbors/cells.hpp"

namespace lowdim {

class Signs {
public:
    static bool suit(const Cells& cells);

    Signs(const Rows& items, const Cells& cells, Keys keys);

    struct Query {
        SignTable table;
        float length;
    };
    Query prepare(const Rows& queries, Id row) const;

    /// The estimates for a cell's items, less so many standard `errors`. Infinities follow, up to a whole block.
    void estimate(const Query& query, Id cell, float key_of_centre, float errors, float* lower) const;

private:
    struct CellSigns {
        SignVectors signs;
        /// An estimate is the key of the centre + offset + slope s.q, and its standard error is error |v|.
        Buffer<float> offsets, slopes, errors;
    };

    Keys keys_;
    Rotation rotation_;
    std::vector<CellSigns> cells_;
};

}  // namespace lowdim
