#include "commands/command.h"

#include <cmath>
#include <format>

#include "base/version.h"
#include "commands/context.h"

namespace reble {
namespace {

using ParameterType = Parameter::Type;

Json checked_value(const Parameter& parameter, Json value) {
  const auto wrong = [&](std::string_view expected) {
    return Error(Exit::Usage,
                 std::format("{} must be {}, not {}", parameter.name, expected, dump_json(value)));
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
    if (parameter.choices.empty()) return value;
    if (!std::ranges::contains(parameter.choices, lower(value.get<std::string>())))
      throw wrong(join(parameter.choices, " or "));
    return lower(value.get<std::string>());
  }
  if (parameter.type < ParameterType::List) return value;
  Strings items;
  for (const Json& item : value) {
    if (!item.is_string()) throw wrong("a list of names");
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
