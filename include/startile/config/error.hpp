#pragma once

#include <stdexcept>

namespace startile {

/// What Startile throws. A collective call throws the same error on every rank.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong argument or setting, or an unreadable or ill-shaped input.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A failure of the system: disk, memory or device.
class SystemError : public Error {
 public:
  using Error::Error;
};

/// Ends a solve that has a Checkpoint and was sent SIGTERM, once it has saved its progress. Most calls that
/// Runtime::interrupt cuts short throw it too.
class Stopped : public Error {
 public:
  using Error::Error;
};

}  // namespace startile
