// The extension module reble._native: carries JSON text between Python and libreble.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <atomic>
#include <csignal>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>

#include "library/reble.h"

namespace nb = nanobind;

namespace reble::library {
namespace {

std::atomic<bool> ctrl_c_seen = false;
struct sigaction python_action;

void on_ctrl_c(int signal) {
  ctrl_c_seen = true;
  set_interrupted(true);
  // Python must hear of it too, or a revision's own code would run on.
  python_action.sa_handler(signal);
}

// As in Python, Ctrl-C concerns the main thread only, and a program's own handler is respected.
bool ctrl_c_raises_here() {
  const auto threading = nb::module_::import_("threading");
  const auto signal = nb::module_::import_("signal");
  return threading.attr("get_ident")().equal(threading.attr("main_thread")().attr("ident")) &&
         signal.attr("getsignal")(SIGINT).is(signal.attr("default_int_handler"));
}

// While it lives, Ctrl-C also stops the core: Python alone would wait for the call to return.
class CtrlCRelay {
 public:
  CtrlCRelay() : listening_(ctrl_c_raises_here()) {
    const struct sigaction current = current_action();
    // A call made from within a host finds the relay in place.
    if (!listening_ || current.sa_handler == on_ctrl_c) return;
    if (current.sa_handler == SIG_DFL || current.sa_handler == SIG_IGN) return;
    if ((current.sa_flags & SA_SIGINFO) != 0) return;
    python_action = current;
    struct sigaction relay = current;
    relay.sa_handler = on_ctrl_c;
    installed_ = sigaction(SIGINT, &relay, nullptr) == 0;
  }
  CtrlCRelay(const CtrlCRelay&) = delete;
  CtrlCRelay& operator=(const CtrlCRelay&) = delete;

  ~CtrlCRelay() {
    if (!installed_) return;
    if (current_action().sa_handler == on_ctrl_c) sigaction(SIGINT, &python_action, nullptr);
    if (ctrl_c_seen.exchange(false)) set_interrupted(false);
  }

  bool fired() const { return listening_ && ctrl_c_seen; }

 private:
  static struct sigaction current_action() {
    struct sigaction action{};
    sigaction(SIGINT, nullptr, &action);
    return action;
  }

  bool listening_;
  bool installed_ = false;
};

// Lends the core's `serve` to Python, which may keep it for longer than it is valid.
class ServeLoan {
 public:
  explicit ServeLoan(const Serve& serve) { shared_->serve = &serve; }
  ServeLoan(const ServeLoan&) = delete;
  ServeLoan& operator=(const ServeLoan&) = delete;

  // Waits for a use on another thread, so the GIL must not be held.
  ~ServeLoan() {
    const std::scoped_lock lock(shared_->mutex);
    shared_->serve = nullptr;
  }

  nb::object callable() const {
    return nb::cpp_function([shared = shared_](const std::string& request) {
      const nb::gil_scoped_release released;
      const std::scoped_lock lock(shared->mutex);
      if (shared->serve == nullptr) {
        throw std::runtime_error("serve was called after its host call had returned");
      }
      return (*shared->serve)(request);
    });
  }

 private:
  struct Shared {
    std::recursive_mutex mutex;
    const Serve* serve = nullptr;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

std::string error_reply(const nb::python_error& raised) {
  try {
    nb::dict error;
    error["type"] = raised.type().attr("__name__");
    // A lone surrogate would make JSON that the core rejects.
    error["message"] = nb::str(raised.value()).attr("encode")("utf-8", "replace").attr("decode")();
    nb::dict reply;
    reply["error"] = error;
    return nb::cast<std::string>(nb::module_::import_("json").attr("dumps")(reply));
  } catch (const std::exception&) {
    return R"({"error": {"type": "", "message": "the host raised an unprintable exception"}})";
  }
}

std::string ask(nb::handle host, const std::string& request, const ServeLoan& loan) {
  try {
    std::string reply;
    const nb::object text = nb::bytes(request.data(), request.size()).attr("decode")();
    if (nb::try_cast(host(text, loan.callable()), reply)) return reply;
    return R"({"error": {"type": "TypeError", "message": "the host did not return text"}})";
  } catch (const nb::python_error& raised) {
    return error_reply(raised);
  } catch (const std::exception&) {
    return R"({"error": {"type": "", "message": "the request could not be passed to Python"}})";
  }
}

std::string call_from_python(const std::string& request, const nb::callable& host) {
  const CtrlCRelay relay;
  // A signal that came while the core worked would otherwise be raised inside the next host call,
  // and break the very request with which the core cleans up.
  std::optional<nb::python_error> deferred;
  const auto run_signal_handlers = [&] {
    if (PyErr_CheckSignals() != 0) deferred.emplace();
  };

  std::string reply;
  {
    const nb::gil_scoped_release released;
    reply = call(request, [&](const std::string& text, const Serve& serve) {
      const ServeLoan loan(serve);
      const nb::gil_scoped_acquire acquired;
      run_signal_handlers();
      return ask(host, text, loan);
    });
  }

  run_signal_handlers();
  if (deferred) throw std::move(*deferred);
  if (relay.fired()) {
    // Python raised it within a host, which turned it into a reply.
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw nb::python_error();
  }
  return reply;
}

}  // namespace
}  // namespace reble::library

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  // A `serve` that Python still holds at exit is harmless.
  nb::set_leak_warnings(false);
  module.def("call", &reble::library::call_from_python, nb::arg("request"), nb::arg("host"),
             "Answers one JSON request. Meanwhile the core may call host(request, serve).");
}
