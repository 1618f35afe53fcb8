// How a triangular or Hermitian matrix lies in a square one.
#pragma once

namespace startile {

/// The part that is stored, with the diagonal.
enum class Triangle { lower, upper };

/// A unit diagonal is taken to be ones, and is not read.
enum class Diagonal { stored, unit };

/// Where a matrix stands in a product with the unknown one.
enum class Side { left, right };

/// What becomes of the entries outside a result's triangle.
enum class OtherTriangle { zeroed, untouched };

}  // namespace startile
