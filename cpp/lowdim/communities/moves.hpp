// The two kinds of move in the Leiden method (Traag, Waltman and van Eck, 2019).
//
// A node of strength k that joins a community of strength K, with which it shares the weight w, gains w - price k K.
// The price is the resolution over the sum of all strengths.
#pragma once

#include "lowdim/communities/network.hpp"
#include "lowdim/runtime/random.hpp"

namespace lowdim {

/// Moves nodes to their best communities, and looks again at the neighbours of each that moved.
void move_nodes(const Network& network, double price, Random& random, Labels& labels);

/// Cuts each of the `count` communities into parts, by merging single nodes with parts that are well connected.
Labels refine(const Network& network, double price, const Random& random, const Labels& labels, Index count);

}  // namespace lowdim
