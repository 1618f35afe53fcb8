#include "tasks/solve/candidates.hpp"

#include "config/message.hpp"

namespace startile::detail {
namespace {

using Candidates = std::vector<Candidate>;
using Kind = Preconditioner;

/// A solve with multigrid, set-up included, costs about as much as this many iterations with Jacobi.
constexpr Index break_even = 250;
/// Jacobi may in any case read so many nonzeros, which takes a fraction of a second.
constexpr Index negligible_nonzeros = 500'000'000;
/// A matrix with fewer is so small that the choice hardly matters.
constexpr Index small_nonzeros = 20'000;
/// Where multigrid works, CG has converged long before this, and BiCGStab has gained a digit.
constexpr Index multigrid_trial = 100;
constexpr Index multigrid_patience = 8;
/// Beyond this, the coarse levels of a matrix no longer stand for its smooth errors.
constexpr double mild_asymmetry = 0.5;
/// A factorisation is cheap if it costs at most so many iterations with Jacobi.
constexpr Index cheap = 1000;

Candidates operator+(Candidates first, const Candidates& then) {
  first.insert(first.end(), then.begin(), then.end());
  return first;
}

Kind suited_to(Method method, Kind kind) {
  if (kind != Kind::ic0 && kind != Kind::ilu0) return kind;
  return method == Method::cg || method == Method::minres ? Kind::ic0 : Kind::ilu0;
}

/// Only where rows sum to almost zero are smooth errors slow to decay, and multigrid of any use.
Candidates trials_of_cg(const Traits& a) {
  const auto multigrid_first = [&](const char* reason) {
    return Candidates{{Method::cg, Kind::amg, reason, multigrid_trial}};
  };
  const auto jacobi_first = [&](const char* reason, Index trial) {
    return Candidates{{Method::cg, Kind::jacobi, reason, trial}} + multigrid_first("Jacobi was slow");
  };
  const Index negligible = negligible_nonzeros / std::max<Index>(a.nonzeros, 1);
  if (a.has_modes) return multigrid_first("the nodes or the near-null space were given");
  if (a.row_sums.balanced < 0.01)
    return jacobi_first("hardly any rows sum to zero, so the system should be easy",
                        std::max(4 * break_even, negligible));
  if (a.nonzeros < small_nonzeros) return jacobi_first("the system is small", 2 * break_even);
  if (a.row_sums.balanced < 0.5)
    return jacobi_first("most rows do not sum to zero, so the system may be easy", std::max(break_even, negligible));
  // In a uniform material, Jacobi needs 3 to 6 iterations for each unit of 1 / mean.
  if (a.row_sums.mean > 1.0 / 64 && a.has_even_diagonal) {
    return jacobi_first("the diagonal is even and a boundary is never far, so the system should be easy",
                        std::max(2 * break_even, negligible));
  }
  return multigrid_first("most rows sum to zero, as in diffusion");
}

Candidates multigrid_trial_of(Method method, const Traits& a) {
  const bool is_smooth =
      a.has_modes || (a.row_sums.balanced >= 0.5 && a.asymmetry <= mild_asymmetry && a.nonzeros >= small_nonzeros);
  if (!a.has_positive_diagonal || !is_smooth) return {};
  return {{method, Kind::amg, "A is nearly symmetric, and its errors are smooth, as in diffusion",
           (method == Method::gmres ? 2 : 1) * multigrid_patience}};
}

Candidates preconditioners_for(Method method, const Traits& a) {
  if (a.storage != Traits::sparse) return {{method, Kind::jacobi, "A is dense"}};
  if (method == Method::cg) return trials_of_cg(a) + Candidates{{Method::cg, Kind::jacobi, "multigrid did not help"}};
  if (method == Method::minres) return {{Method::minres, Kind::jacobi, "MINRES needs a definite preconditioner"}};
  if (method == Method::bicgstab && a.has_zero_diagonal) return {{method, Kind::jacobi, "A has zeros on its diagonal"}};
  return multigrid_trial_of(method, a) + Candidates{{method, Kind::ilu0, "ILU(0) suits a general sparse matrix"}};
}

/// A factorisation if it is cheap; else an iteration for as long as that looks quicker; then the factorisation after
/// all; and if that cannot be had, the iteration without a limit.
Candidates factor_or_iterate(const std::string& why, Method method, Kind kind) {
  return {{Method::direct, Kind::none, why + ", and the factors are cheap", cheap},
          {method, kind, why + ", and the factors would be costly", 100, true},
          {Method::direct, Kind::none, why + ", and no iteration gained fast enough"},
          {method, kind, why + ", and A could not be factored"}};
}

Candidates prefixed(const std::string& what, Candidates candidates) {
  for (Candidate& candidate : candidates) candidate.reason = what + ", and " + candidate.reason;
  return candidates;
}

Candidates methods_for_sparse(const Traits& a, const std::string& symmetric) {
  const Candidates small = a.nonzeros < small_nonzeros && !a.has_modes
                               ? Candidates{{Method::direct, Kind::none, "the system is small"}}
                               : Candidates();
  if (a.is_hermitian) {
    const std::string indefinite = symmetric + " but not definite";
    return small +
           (a.has_positive_diagonal ? prefixed(symmetric + " with a positive diagonal", trials_of_cg(a)) +
                                          factor_or_iterate("multigrid was slow", Method::cg, Kind::jacobi)
                                    : Candidates()) +
           Candidates{{Method::minres, Kind::jacobi, indefinite, 25}} +
           factor_or_iterate(indefinite, Method::minres, Kind::jacobi);
  }
  if (a.has_zero_diagonal) return small + factor_or_iterate("A has zeros on its diagonal", Method::gmres, Kind::ilu0);
  const bool dominates = a.dominant >= 0.9;
  return small + multigrid_trial_of(Method::bicgstab, a) +
         Candidates{
             {Method::bicgstab, Kind::ilu0,
              dominates ? "A is unsymmetric, and its diagonal dominates" : "A is unsymmetric, with a full diagonal",
              dominates ? 100 : 20}} +
         factor_or_iterate("BiCGStab stalled", Method::gmres, Kind::ilu0);
}

/// For a preconditioner that the caller chose.
Candidates methods_with(Kind kind, const Traits& a, const std::string& symmetric) {
  constexpr Index patience = 500;
  const Method last = a.is_hermitian ? Method::minres : Method::gmres;
  const Candidate first =
      !a.is_hermitian
          ? Candidate{Method::bicgstab, suited_to(Method::bicgstab, kind),
                      a.storage == Traits::matrix_free ? "nothing is known of A" : "A is unsymmetric", patience}
          : Candidate{Method::cg, suited_to(Method::cg, kind), symmetric + " with a positive diagonal"};
  const std::string why = a.is_hermitian ? symmetric + " but not definite" : "BiCGStab stalled";
  return (!a.is_hermitian || a.has_positive_diagonal ? Candidates{first} : Candidates()) +
         (a.storage != Traits::matrix_free ? Candidates{{last, suited_to(last, kind), why, patience},
                                                        {Method::direct, Kind::none, "no iteration gained fast enough"}}
                                           : Candidates()) +
         Candidates{{last, suited_to(last, kind), why}};
}

Candidates methods_for(const Traits& a, Kind kind) {
  const std::string symmetric = a.is_complex ? "A is Hermitian" : "A is symmetric";
  if (kind != Kind::automatic) return methods_with(kind, a, symmetric);
  if (a.storage == Traits::sparse) return methods_for_sparse(a, symmetric);
  return (a.is_hermitian && a.has_positive_diagonal ? Candidates{{Method::cg, Kind::jacobi, "A could not be factored"}}
                                                    : Candidates()) +
         Candidates{{a.is_hermitian ? Method::minres : Method::gmres, Kind::jacobi, "A could not be factored"}};
}

}  // namespace

std::vector<Candidate> candidates_for(const Traits& a, Method method, Preconditioner kind) {
  if (method == Method::direct) return {{method}};
  if (a.is_refused || (a.rows == 0 && a.storage != Traits::matrix_free))
    return {{method == Method::automatic ? Method::cg : method, kind == Kind::automatic ? Kind::jacobi : kind}};
  if (method != Method::automatic)
    return kind == Kind::automatic ? preconditioners_for(method, a) : Candidates{{method, suited_to(method, kind)}};
  Candidates candidates = methods_for(a, kind);
  for (Candidate& candidate : candidates) candidate.reason += a.reduction.empty() ? "" : " (" + a.reduction + ")";
  return candidates;
}

}  // namespace startile::detail
