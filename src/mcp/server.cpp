#include "mcp/server.h"

#include <array>
#include <istream>
#include <ostream>

#include "base/threads.h"
#include "base/version.h"
#include "mcp/tools.h"

namespace reble {
namespace {

constexpr std::array<std::string_view, 4> kProtocolVersions{"2025-11-25", "2025-06-18",
                                                            "2025-03-26", "2024-11-05"};

constexpr std::string_view kInstructions =
    "reble changes SQL models on Apache Iceberg without risking production. Edit the .sql files in "
    "the project's models folder yourself, then: "
    "reble_run (builds on a new branch and returns 'changeset'; pass it as change_set from then "
    "on), reble_diff and reble_query (review), "
    "reble_promote (publishes) or reble_branch_discard. Every result is an envelope with ok, data, "
    "warnings and errors. On failure, error.code is "
    "1 for a failed model, 2 for bad arguments or config, 3 for drift, 4 for a refused promote, 5 "
    "for nothing to diff, 6 for an invalid model and "
    "7 for a missing diff key.";

enum class RpcError : int16_t {
  Parse = -32700,
  InvalidRequest = -32600,
  NoSuchMethod = -32601,
  InvalidParams = -32602
};

Json failure(const Json& id, RpcError code, const std::string& message) {
  return {{"jsonrpc", "2.0"},
          {"id", id},
          {"error", {{"code", static_cast<int>(code)}, {"message", message}}}};
}

Json success(const Json& id, Json result) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}};
}

Json initialise(const Json& parameters) {
  const Json& wanted = member(parameters, "protocolVersion");
  const bool known =
      wanted.is_string() && std::ranges::contains(kProtocolVersions, wanted.get<std::string>());
  return {{"protocolVersion", known ? wanted : Json(kProtocolVersions.front())},
          {"capabilities", {{"tools", Json::object()}}},
          {"serverInfo", {{"name", "reble"}, {"version", kVersion}}},
          {"instructions", kInstructions}};
}

// Null for a message that takes no answer.
Json answer(const Json& message, const Caller& caller) {
  const Json& id = member(message, "id");
  const Json& method = member(message, "method");
  if (message.contains("result") || message.contains("error")) return nullptr;
  if (!method.is_string())
    return failure(id, RpcError::InvalidRequest, "expected an object with a method");
  if (!message.contains("id")) return nullptr;

  const Json& parameters = member(message, "params");
  if (method == "initialize") return success(id, initialise(parameters));
  if (method == "ping") return success(id, Json::object());
  if (method == "tools/list") return success(id, list_tools());
  if (method != "tools/call")
    return failure(id, RpcError::NoSuchMethod, "no method " + dump_json(method));

  const Json& name = member(parameters, "name");
  const Json& arguments = member(parameters, "arguments");
  const Command* tool = name.is_string() ? find_tool(name.get<std::string>()) : nullptr;
  if (tool == nullptr) return failure(id, RpcError::InvalidParams, "no tool " + dump_json(name));
  if (!arguments.is_object() && !arguments.is_null())
    return failure(id, RpcError::InvalidParams, "arguments must be an object");
  return success(id, call_tool(*tool, arguments, caller));
}

Json answer_line(const std::string& line, const Caller& caller) {
  Json message;
  try {
    message = parse_json(line);
  } catch (const Error& error) {
    return failure(nullptr, RpcError::Parse, error.what());
  }
  if (!message.is_array() || message.empty()) return answer(message, caller);
  Json answers;  // Protocol version 2025-03-26 allows batches.
  for (const Json& item : message) {
    if (Json reply = answer(item, caller); !reply.is_null()) answers.push_back(std::move(reply));
  }
  return answers;
}

}  // namespace

void serve_mcp(std::istream& input, std::ostream& output, Caller caller) {
  caller.confined = true;
  if (const std::string folder = property(caller.environment, "REBLE_PROJECT_DIR");
      !folder.empty()) {
    caller.folder = (caller.folder / folder).lexically_normal();
  }
  for (std::string line; !interrupt_requested() && std::getline(input, line);) {
    if (trim(line).empty()) continue;
    if (const Json reply = answer_line(line, caller); !reply.is_null())
      output << dump_json(reply) << '\n' << std::flush;
  }
}

}  // namespace reble
