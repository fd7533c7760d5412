#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include <format>
#include <map>
#include <memory>

#include "base/version.h"
#include "cli/completion.h"
#include "serve/page/questions.h"
#include "serve/serve.h"

namespace reble {

void add_parameter(CLI::App& app, const Parameter& parameter, Json& arguments) {
  const std::string name = parameter.flags.empty() ? parameter.name : parameter.flags;
  const std::string help =
      parameter.help +
      (parameter.choices.empty() ? "" : " One of: " + join(parameter.choices) + ".");
  const auto store = [&arguments, key = parameter.name](const auto& value) {
    arguments[key] = value;
  };
  CLI::Option* option = nullptr;
  switch (parameter.type) {
    case Parameter::Type::Flag:
      option = app.add_flag_callback(name, [store] { store(true); }, help);
      break;
    case Parameter::Type::Text:
      option = app.add_option_function<std::string>(name, store, help);
      break;
    case Parameter::Type::Count:
      option = app.add_option_function<int64_t>(name, store, help)->type_name("N");
      break;
    case Parameter::Type::Number:
      option = app.add_option_function<double>(name, store, help)->type_name("X");
      break;
    case Parameter::Type::Phrases:
      option = app.add_option_function<Strings>(name, store, help);
      if (!parameter.flags.empty()) option->allow_extra_args(parameter.takes_many);
      if (parameter.takes_many) option->type_name("A,B");
      break;
    default:
      option = app.add_option_function<Strings>(name, store, help)
                   ->type_name(parameter.type == Parameter::Type::List ? "A,B" : "FILE");
      if (!parameter.flags.empty()) option->allow_extra_args(false);
  }
  if (!parameter.implied.empty())
    option->type_size(0, 1)->transform([implied = parameter.implied](const std::string& given) {
      return given.empty() ? implied : given;
    });
  option->required(parameter.required);
}

namespace {

// Lists the commands by job, and shows an example of each.
class HelpByJob : public CLI::Formatter {
 public:
  // The first call counts, so a family such as "schema" takes after its first command.
  void describe(const CLI::App* app, std::string_view job, const std::string& example) {
    entries_.try_emplace(app, Entry{job, example});
  }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    std::string usage = Formatter::make_usage(app, std::move(name));
    if (!app->get_subcommands({}).empty()) return usage;
    return std::format("{}EXAMPLE:\n  {}\n", usage, entries_.at(app).example);
  }

  std::string make_subcommands(const CLI::App* app, CLI::AppFormatMode /*mode*/) const override {
    std::string text;
    for (const std::string_view job : job::kInOrder) {
      std::string listed;
      for (const CLI::App* command : app->get_subcommands({})) {
        const Entry& entry = entries_.at(command);
        if (entry.job != job) continue;
        listed += std::format("  {:<12}{}\n{:<16}$ {}\n", command->get_name(),
                              command->get_description(), "", entry.example);
      }
      if (!listed.empty() && app->get_parent() == nullptr) text += std::format("{}:\n", job);
      text += listed;
    }
    return text.empty() ? text : "\nSUBCOMMANDS:\n" + text;
  }

 private:
  struct Entry {
    std::string_view job;
    std::string example;
  };
  std::map<const CLI::App*, Entry> entries_;
};

CLI::App* add_command(CLI::App& root, const Command& command, CommandLine& line, HelpByJob& help) {
  const Strings path = split(command.name, ' ');
  CLI::App* parent = &root;
  if (path.size() == 2) {
    parent = root.get_subcommand_no_throw(path[0]);
    if (parent == nullptr)
      parent = root.add_subcommand(path[0], group_summary(path[0]))->require_subcommand(1);
    help.describe(parent, command.job, command.example);
  }
  CLI::App* app = parent->add_subcommand(path.back(), command.summary)->footer(command.manual);
  help.describe(app, command.job, command.example);
  // A model may well be called "status".
  app->subcommand_fallthrough(false);
  for (const Parameter& parameter : command.parameters)
    add_parameter(*app, parameter, line.arguments);
  if (command.has_events)
    app->add_flag("--events", line.events,
                  "Print progress as JSON lines, then the envelope on one line.");
  app->preparse_callback([&](size_t /*remaining*/) { line.command = &command; });
  return app;
}

}  // namespace

const std::vector<Command>& program_commands() {
  static const std::vector<Command> table = [] {
    std::vector<Command> all = commands();
    all.append_range(serve::server_commands());
    return all;
  }();
  return table;
}

CommandLine parse_command_line(const Strings& words) {
  if (words == Strings{serve::kQuestionFlag}) return {.answers_question = true};
  if (!words.empty() && words.front() == "--complete")
    return {.completing = Strings(words.begin() + 1, words.end())};
  CommandLine line;
  CLI::App root("Change SQL models on Apache Iceberg branches: run, diff, promote.", "reble");
  const auto help = std::make_shared<HelpByJob>();
  root.formatter(help);
  root.fallthrough()->require_subcommand(0, 1)->footer("Start with: reble init --example");
  root.set_version_flag("--version", std::format("reble {}", kVersion));
  root.add_flag("--json", line.json, "Print one JSON envelope, also on failure.");
  root.add_flag("--quiet,-q", line.quiet, "Print only errors.");
  root.add_flag("--no-color", line.no_color, "No colour. NO_COLOR does the same.");
  root.add_option("--config", line.config,
                  "The project's reble.yml. Default: the nearest, from here upwards.");
  root.add_option("--profile", line.profile, "A profile in reble.yml. Default: REBLE_PROFILE.");
  const CLI::Option* reference = root.add_flag("--reference")->group("");
  for (const Command& command : program_commands()) add_command(root, command, line, *help);
  CLI::App* mcp = root.add_subcommand(
      "mcp", "Serve these commands to an agent, over MCP on standard input and output");
  const CLI::Option* read_only =
      mcp->add_flag("--read-only", "Offer only the commands that change nothing.");
  const CLI::Option* no_publish = mcp->add_flag(
      "--no-publish", "Offer those, and let the agent build on branches. A person promotes.");
  help->describe(mcp, job::kConnect, "reble mcp");
  std::string shell;
  CLI::App* completion = root.add_subcommand(
      "completion", "Print a script that completes commands, flags, models and branches");
  completion->add_option("shell", shell)->required()->check(CLI::IsMember({"bash", "zsh", "fish"}));
  help->describe(completion, job::kConnect, "reble completion bash");
  try {
    root.parse(Strings(words.rbegin(), words.rend()));
    if (mcp->parsed()) line.mcp = no_publish->empty() ? Powers::All : Powers::NoPublish;
    if (!read_only->empty()) line.mcp = Powers::ReadOnly;
    if (line.command == nullptr)
      line.text = reference->count() > 0 ? command_reference() : root.help();
    if (!shell.empty()) line.text = completion_script(shell);
  } catch (const CLI::CallForVersion& version) {
    return {.text = std::format("{}\n", version.what())};
  } catch (const CLI::CallForHelp&) {
    return {.text = root.help()};
  } catch (const CLI::ParseError& error) {
    const Strings unknown = line.command == nullptr ? root.remaining() : Strings();
    const bool mistyped = !unknown.empty() && !unknown.front().starts_with('-');
    const bool is_dbts =
        mistyped && std::ranges::contains(Strings{"build", "seed", "snapshot"}, unknown.front());
    line.error =
        Error(Exit::Usage, mistyped ? "there is no command " + unknown.front() : error.what(),
              is_dbts ? "reble run builds the seeds, models and snapshots, and runs their tests"
                      : std::format("reble {}--help",
                                    line.command != nullptr ? line.command->name + " " : ""));
    line.json = std::ranges::contains(words, "--json");
    line.events = std::ranges::contains(words, "--events");
  }
  line.json = line.json || line.events;
  return line;
}

}  // namespace reble
