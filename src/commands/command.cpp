#include "commands/command.h"

#include <cmath>
#include <format>

#include "base/printable.h"
#include "base/version.h"
#include "commands/context.h"

namespace reble {
namespace {

using ParameterType = Parameter::Type;

constexpr size_t kQuotedValueLength = 200;
constexpr double kLargestExactDouble = 0x1p53;

// JSON Schema counts 5.0 as an integer, and JavaScript can hold a snapshot's id only as text.
Json as_integer(const Json& value) {
  if (value.is_string()) {
    if (const auto number = parse_number<int64_t>(value.get<std::string>())) return *number;
  }
  if (!value.is_number_float()) return value;
  const double number = value;
  const bool is_whole = std::abs(number) < kLargestExactDouble && std::trunc(number) == number;
  return is_whole ? Json(static_cast<int64_t>(number)) : value;
}

Json checked_value(const Parameter& parameter, Json value) {
  if (parameter.type == ParameterType::Count) value = as_integer(value);
  const auto wrong = [&](std::string_view expected) {
    return Error(Exit::Usage, std::format("{} must be {}, not {}", parameter.name, expected,
                                          shortened(dump_json(value), kQuotedValueLength)));
  };
  if (parameter.type == ParameterType::Flag && !value.is_boolean()) throw wrong("true or false");
  if (parameter.type == ParameterType::Count &&
      (!value.is_number_integer() || value.get<int64_t>() < 0))
    throw wrong("a whole number of 0 or more");
  if (parameter.type == ParameterType::Number &&
      (!value.is_number() || !std::isfinite(value.get<double>()) || value < 0))
    throw wrong("a number of 0 or more");
  if (parameter.type == ParameterType::Text) {
    if (!value.is_string() || value.empty() || value.get_ref<std::string&>().contains('\0'))
      throw wrong("text");
    if (trim(value.get_ref<std::string&>()).empty()) throw wrong("text that is not empty");
    if (!is_utf8(value.get_ref<std::string&>())) throw wrong("UTF-8 text");
    if (parameter.choices.empty()) return value;
    if (!std::ranges::contains(parameter.choices, lower(value.get<std::string>())))
      throw wrong(join(parameter.choices, " or "));
    return lower(value.get<std::string>());
  }
  if (parameter.type < ParameterType::List) return value;
  Strings items;
  for (const Json& item : value) {
    if (value.is_object() || !item.is_string() || item.get_ref<const std::string&>().contains('\0'))
      throw wrong("a list of names");
    const std::string text = item;
    items.append_range(parameter.type == ParameterType::List ? split_list(text) : Strings{text});
  }
  if (items.empty() && (parameter.required || !value.empty()))
    throw wrong("a list that is not empty");
  return items;
}

Arguments checked_arguments(const Command& command, const Json& given, bool confined) {
  Json values = Json::object();
  for (const auto& [name, value] : given.items()) {
    const auto parameter = std::ranges::find(command.parameters, name, &Parameter::name);
    if (parameter == command.parameters.end() || (confined && parameter->cli_only)) {
      throw Error(Exit::Usage, std::format("{} has no parameter {}", command.name, name));
    }
    if (!value.is_null()) values[name] = checked_value(*parameter, value);
  }
  for (const Parameter& parameter : command.parameters) {
    if (parameter.required && !values.contains(parameter.name))
      throw Error(Exit::Usage, std::format("{} needs {}", command.name, parameter.name));
  }
  return Arguments(values);
}

}  // namespace

Exit Reply::exit_code() const {
  if (std::ranges::contains(errors, Exit::Interrupted, &Error::code)) return Exit::Interrupted;
  return errors.empty() ? Exit::Ok : errors.front().code();
}

Json Reply::envelope() const {
  Strings messages;
  for (const Error& error : errors)
    messages.push_back(error.what() + (error.hint().empty() ? "" : "\nhint: " + error.hint()));
  return {{"reble", kVersion}, {"command", command},   {"ok", errors.empty()}, {"branch", branch},
          {"data", data},      {"warnings", warnings}, {"errors", messages}};
}

const Command& command_named(std::string_view name) {
  const auto found = std::ranges::find(commands(), name, &Command::name);
  if (found == commands().end())
    throw Error(Exit::Usage, std::format("there is no command {}", name));
  return *found;
}

Reply invoke(const Command& command, const Json& arguments, const Caller& caller) {
  Reply reply{.command = command.name};
  Report report(caller.on_event);
  try {
    Context context(caller, report);
    const Arguments checked = checked_arguments(command, arguments, caller.confined);
    context.choose_engine(engine_named(checked.text("engine")));
    context.begin(command, checked);
    command.handler(context, checked, reply);
  } catch (const Error& error) {
    reply.errors.push_back(error);
  } catch (const std::exception& error) {
    reply.errors.emplace_back(error.what());
  }
  reply.warnings = report.warnings();
  return reply;
}

}  // namespace reble
