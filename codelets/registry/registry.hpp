// Every codelet of the process, by name.
#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

const std::map<std::string, AnyCodelet*, std::less<>>& all_codelets();

/// Is added to the name of a user's codelet if Startile has one of that name. The plain name then means the user's.
inline constexpr const char* own_suffix = "+own";

void register_codelet(AnyCodelet& codelet);

/// Throws InputError unless `name` can stand on a command line, in a trace and in the name of a model's file.
void check_name(std::string_view name);

/// Whether all tasks of Startile's own codelets may go to this kind of device, with nothing for the scheduler to
/// choose.
bool selections_allow(Device device);

/// Throws InputError if a selected implementation has no kernel for the type.
void check_selections(ScalarType type);

/// Selects an implementation for as long as it lives.
class Selection {
 public:
  Selection(AnyCodelet& codelet, const Implementation& implementation)
      : codelet_(codelet), before_(codelet.selected()), automatic_(codelet.automatic()) {
    codelet.select(&implementation);
  }
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;
  ~Selection() { codelet_.select(before_, automatic_); }

 private:
  AnyCodelet& codelet_;
  const Implementation* before_;
  bool automatic_;
};

/// One that is built in.
inline const Implementation& implementation_named(const AnyCodelet& codelet, std::string_view name) {
  return *std::ranges::find(codelet.implementations(), name, &Implementation::name);
}

/// The CPU kernel of a built-in implementation, for a kernel that is made of others. Any thread may ask.
template <Scalar T, template <class> class Signature>
Signature<T>* kernel_named(const TypedCodelet<Signature>& codelet, std::string_view name) {
  return reinterpret_cast<Signature<T>*>(implementation_named(codelet, name).kernel(scalar_type<T>));
}

}  // namespace startile::detail
