#include "bridge/python_host.h"

namespace reble {
namespace {

Error error_from(const Json& details) {
  const auto text = [&](const char* key) {
    return optional_member<std::string>(details, key).value_or("");
  };
  if (text("type") == "KeyboardInterrupt") return {Exit::Interrupted, "interrupted"};
  const auto code = static_cast<Exit>(optional_member<int>(details, "code").value_or(1));
  return Error(code, text("message"), text("hint")).as(text("type"));
}

std::string failure(const Error& error) {
  const bool interrupted = error.code() == Exit::Interrupted;
  return dump_json({{"error",
                     {{"type", interrupted ? "KeyboardInterrupt" : error.type()},
                      {"message", error.what()},
                      {"hint", error.hint()},
                      {"code", static_cast<int>(error.code())}}}});
}

}  // namespace

PythonError::PythonError(const Json& details)
    : Error(error_from(details)),
      line_(optional_member<int>(details, "line").value_or(0)),
      traceback_(optional_member<std::string>(details, "traceback").value_or("")) {}

Json PythonHost::ask(const Json& request, const Serve& serve) {
  Json reply = parse_json(exchange(dump_json(request), [&](const std::string& call) {
    return reply_with([&] { return serve(parse_json(call)); });
  }));
  if (reply.contains("error")) throw PythonError(reply.at("error"));
  return std::move(reply["result"]);
}

std::string reply_with(const std::function<Json()>& work) {
  try {
    return dump_json({{"result", work()}});
  } catch (const Error& error) {
    return failure(error);
  } catch (const Json::exception& error) {
    return failure(Error("a wrong argument: " + describe(error)).as("ValueError"));
  } catch (const std::exception& error) {
    return failure(Error(error.what()));
  }
}

}  // namespace reble
