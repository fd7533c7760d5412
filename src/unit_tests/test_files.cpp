#include <array>
#include <format>
#include <ranges>

#include "base/printable.h"
#include "base/spelling.h"
#include "base/unicode.h"
#include "base/yaml.h"
#include "iceberg/value.h"
#include "project/variable_values.h"
#include "unit_tests/csv_fixture.h"
#include "unit_tests/unit_test.h"

namespace reble {
namespace {

constexpr const char* kTestsKey = "unit_tests";
constexpr int64_t kMaxFixtureMebibytes = 2;

std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    if (!fs::is_directory(folder)) return files;
    fs::recursive_directory_iterator entry(folder,
                                           fs::directory_options::follow_directory_symlink |
                                               fs::directory_options::skip_permission_denied);
    for (std::error_code ignored; entry != fs::end(entry); ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file(ignored)) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(Exit::BadModel,
                std::format("cannot list {}: {}", folder.string(), error.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

constexpr auto kTestWords = std::to_array<std::string_view>({"model", "given", "expect"});

// How many of them a file has. That can be told of one that does not parse, too.
int64_t count_words(std::string bytes, std::span<const std::string_view> words) {
  std::erase(bytes, '\0');  // UTF-16
  return std::ranges::count_if(words, [&](std::string_view word) { return bytes.contains(word); });
}

// Whether it, or an item of it, has so many of a test's keys.
bool looks_like_tests(const Json& node, int least) {
  if (node.is_array())
    return std::ranges::any_of(node,
                               [&](const Json& item) { return looks_like_tests(item, least); });
  return std::ranges::count_if(kTestWords,
                               [&](std::string_view key) { return node.contains(key); }) >= least;
}

// "name", "raw.name", ref('name'), source('raw', 'name') or this.
GivenInput input_named(std::string_view text) {
  text = trim(text, " {}");
  if (same_name(text, "this")) return {};
  const bool is_source = text.starts_with("source(");
  if ((!is_source && !text.starts_with("ref(")) || !text.ends_with(')')) {
    Strings parts = split(text, '.');
    for (std::string& part : parts) part = trim(part, "\"");
    return {parts};
  }
  Strings parts = split(text.substr(text.find('(') + 1), ',');
  for (std::string& part : parts) part = trim(part, " '\")");
  return {is_source ? parts : split(parts.back(), '.'), is_source};
}

class TestFileReader {
 public:
  TestFileReader(const TestFolder& folder, const std::vector<fs::path>& files, std::string file,
                 std::string_view bytes)
      : folder_(folder),
        files_(files),
        file_(std::move(file)),
        document_(parse_yaml(bytes, file_)),
        lines_(split(decode_text(bytes), '\n')) {}

  void add_tests(std::vector<UnitTest>& tests) {
    const Node root{document_.root, ""};
    if (root.json.is_array() && looks_like_tests(root.json, std::ssize(kTestWords)))
      throw fault(root, "the tests are not under the key unit_tests", "put that line above them");
    if (!root.json.is_object()) return;
    for (const auto& [key, value] : root.json.items()) {
      if (!looks_like_tests(value, key == kTestsKey ? 1 : 2)) continue;
      if (key != kTestsKey && is_near_miss(lower(key), kTestsKey))
        throw unknown_name(place(root[key]), "there is no key " + key, key, {kTestsKey});
      if (key == kTestsKey) {
        for (const Node& item : items(root[key], "tests")) tests.push_back(read_test(item));
      }
    }
  }

 private:
  struct Node {
    const Json& json;
    std::string path;

    Node operator[](const std::string& key) const { return {member(json, key), path + "/" + key}; }
  };

  [[nodiscard]] int line(const Node& node) const {
    for (std::string path = node.path;; path.resize(path.rfind('/'))) {
      if (const auto key = document_.key_lines.find(path); key != document_.key_lines.end())
        return key->second;
      if (const auto value = document_.places.find(path); value != document_.places.end())
        return std::stoi(value->second);
      if (path.empty()) return 1;
    }
  }

  [[nodiscard]] std::string place(const Node& node) const {
    return std::format("{}:{}", file_, line(node));
  }

  [[nodiscard]] Error fault(const Node& node, const std::string& problem,
                            std::string hint = {}) const {
    return Error(problem, std::move(hint)).at(place(node));
  }

  static std::string key_of(const Node& node) { return node.path.substr(node.path.rfind('/') + 1); }

  [[nodiscard]] std::vector<Node> items(const Node& node, const char* what) const {
    if (!node.json.is_array() && !node.json.is_null())
      throw fault(node, std::format("{} must be a list of {}", key_of(node), what),
                  "start each with a dash");
    std::vector<Node> nodes;
    for (const Json& item : node.json)
      nodes.push_back({item, std::format("{}/{}", node.path, nodes.size())});
    return nodes;
  }

  void require_mapping(const Node& node, const std::string& what) const {
    if (!node.json.is_object())
      throw fault(node, what + " must be a mapping", "write it as {name: value, ...}");
  }

  void allow_keys(const Node& node, const std::string& what, const Strings& keys) const {
    require_mapping(node, what);
    for (const auto& entry : node.json.items()) {
      if (!std::ranges::contains(keys, entry.key()))
        throw unknown_name(place(node[entry.key()]),
                           std::format("{} has no key {}", what, entry.key()), entry.key(), keys);
    }
  }

  [[nodiscard]] std::string text(const Node& node) const {
    if (node.json.is_null()) throw fault(node, key_of(node) + " is missing");
    if (!node.json.is_string() || trim(node.json.get<std::string>()).empty())
      throw fault(node, key_of(node) + " must be text");
    return node.json;
  }

  [[nodiscard]] WrittenValues values(const Node& node, const std::string& what) const {
    require_mapping(node, what);
    WrittenValues found;
    for (const auto& [name, value] : node.json.items()) {
      const Node own = node[name];
      found.push_back({name, {value, place(own), document_.quoted.contains(own.path)}});
    }
    return found;
  }

  // Its name in messages, and its text.
  [[nodiscard]] std::pair<std::string, std::string> fixture_file(const Node& node,
                                                                 const std::string& format) const {
    std::string name = text(node);
    if (!lower(name).ends_with("." + format)) name += "." + format;
    std::vector<fs::path> found;
    for (const fs::path& file : files_) {
      const std::string path = "/" + file.lexically_relative(folder_.path).string();
      if (path.contains("/fixtures/") && lower(path).ends_with("/" + lower(name)))
        found.push_back(file);
    }
    const auto named = [&](const fs::path& file) {
      return file.lexically_relative(folder_.root).string();
    };
    if (found.empty())
      throw fault(node,
                  std::format("there is no {} in {}", name, named(folder_.path / "fixtures")));
    if (found.size() > 1)
      throw fault(node, std::format("it could mean {} or {}", named(found[0]), named(found[1])),
                  "put the folder before the name, or rename one");
    try {
      const std::string bytes = read_file(found[0], 0, (kMaxFixtureMebibytes << 20) + 1);
      if (std::ssize(bytes) > kMaxFixtureMebibytes << 20)
        throw Error(std::format("it is larger than {} MiB", kMaxFixtureMebibytes));
      return {named(found[0]), decode_text(bytes)};
    } catch (const Error& error) {
      throw error.at(named(found[0]));
    }
  }

  void read_text_rows(const Node& node, const std::string& format, Fixture& fixture,
                      UnitTest& test) const {
    std::string file = file_;
    std::string content;
    int first_line = 1;
    if (node.json.contains("fixture")) {
      std::tie(file, content) = fixture_file(node["fixture"], format);
      test.text += content;
      test.fixture_files.push_back(file);
    } else {
      content = text(node["rows"]);
      first_line = line(node["rows"]);
      const std::string& key = lines_.at(first_line - 1);
      // A block starts on the line after its key.
      if (trim(key.substr(key.rfind("rows") + 1), "ows\"': ").starts_with('|')) ++first_line;
    }
    if (format == "csv") {
      read_csv_fixture(content, file, first_line, fixture);
    } else {
      // So that the parser counts lines as the file does.
      fixture.sql = std::string(first_line - 1, '\n') + content;
      fixture.file = file;
    }
  }

  Fixture read_fixture(const Node& node, UnitTest& test) const {
    Fixture fixture{.place = place(node)};
    const Strings formats{"dict", "csv", "sql"};
    const std::string format = node.json.contains("format") ? lower(text(node["format"])) : "dict";
    if (!std::ranges::contains(formats, format))
      throw unknown_name(place(node["format"]), "there is no format " + format, format, formats);
    if (node.json.contains("rows") == node.json.contains("fixture"))
      throw fault(node, "either rows or fixture is needed here", "for no rows, write rows: []");
    if (format != "dict") {
      read_text_rows(node, format, fixture, test);
    } else if (node.json.contains("fixture") || node["rows"].json.is_string()) {
      throw fault(node, "these rows need a format", "add format: csv, or format: sql");
    } else {
      for (const Node& row : items(node["rows"], "rows"))
        fixture.rows.push_back(values(row, "a row"));
    }
    if (fixture.rows.size() > kMaxFixtureRows)
      throw fault(node, std::format("there are more than {} rows", with_commas(kMaxFixtureRows)));
    if (node.json.contains("types")) fixture.types = values(node["types"], "types");
    return fixture;
  }

  void read_overrides(const Node& node, UnitTest& test) const {
    for (const char* key : {"macros", "env_vars"}) {
      if (!node[key].json.empty())
        throw fault(node[key], std::format("{} cannot be overridden", key),
                    "models are plain SQL; override vars or the clock");
    }
    allow_keys(node, "overrides", {"vars", "clock", "macros", "env_vars"});
    if (!node["vars"].json.is_null()) {
      for (const auto& [name, written] : values(node["vars"], "vars"))
        test.variables.push_back(
            {name, variable_sql(document_, node["vars"][name].path, written.value), written});
    }
    if (!node.json.contains("clock")) return;
    const Type type{.kind = Kind::TimestampTz};
    const Value instant = from_text(type, text(node["clock"]));
    if (is_null(instant))
      throw fault(node["clock"], std::format("{} is not a time", text(node["clock"])),
                  "write it as 2025-03-10, 2025-03-10 14:30:00 or 2025-03-10T14:30:00+02:00");
    test.clock = to_text(type, instant);
  }

  void read_config(const Node& node, UnitTest& test) const {
    allow_keys(node, "config", {"enabled", "tags", "meta"});
    if (!node.json.contains("enabled")) return;
    const auto flag = parse_flag(text(node["enabled"]));
    if (!flag) throw fault(node["enabled"], "enabled must be true or false");
    test.is_enabled = *flag;
  }

  [[nodiscard]] UnitTest read_test(const Node& node) const {
    UnitTest test{.file = file_, .place = place(node), .text = dump_json(node.json)};
    try {
      require_mapping(node, "a test");
      // These two come first, so that a broken test still has a name, and can be selected.
      if (node["name"].json.is_string()) test.name = node["name"].json;
      if (node["model"].json.is_string())
        test.model = join(input_named(text(node["model"])).name, ".");
      test.model_place = place(node["model"]);
      if (!node["config"].json.is_null()) read_config(node["config"], test);
      allow_keys(node, "a test",
                 {"name", "model", "description", "given", "expect", "overrides", "config"});
      test.name = text(node["name"]);
      if (test.model.empty()) test.model = text(node["model"]);
      if (node["description"].json.is_string()) test.description = node["description"].json;
      for (const Node& input : items(node["given"], "inputs")) {
        allow_keys(input, "an input", {"input", "rows", "format", "fixture", "types"});
        test.given.push_back(input_named(text(input["input"])));
        test.given.back().fixture = read_fixture(input, test);
      }
      if (node["expect"].json.is_null()) throw fault(node, "expect is missing");
      allow_keys(node["expect"], "expect", {"rows", "format", "fixture"});
      test.expected = read_fixture(node["expect"], test);
      if (!node["overrides"].json.is_null()) read_overrides(node["overrides"], test);
    } catch (const Error& error) {
      test.fault = error;
    }
    if (test.name.empty()) test.name = test.place;
    return test;
  }

  const TestFolder& folder_;
  const std::vector<fs::path>& files_;
  std::string file_;
  YamlDocument document_;
  Strings lines_;
};

void add_tests_of(const TestFolder& folder, const std::vector<fs::path>& files,
                  const fs::path& path, const std::string& bytes, std::vector<UnitTest>& tests) {
  if (count_words(bytes, kTestWords) == 0) return;
  const std::string file = path.lexically_relative(folder.root);
  std::optional<TestFileReader> reader;
  try {
    reader.emplace(folder, files, file, bytes).add_tests(tests);
  } catch (const Error& error) {
    // Another tool's file need not even be YAML to us.
    if (reader || count_words(bytes, std::array<std::string_view, 1>{kTestsKey}) > 0)
      tests.push_back({.name = file, .file = file, .place = file, .text = bytes, .fault = error});
  }
}

void refuse_repeated_names(std::vector<UnitTest>& tests) {
  std::map<std::pair<std::string, std::string>, std::string> places;
  for (UnitTest& test : tests) {
    const auto [first, is_new] = places.try_emplace({lower(test.model), test.name}, test.place);
    if (is_new || test.fault) continue;
    test.fault = Error(std::format("{}: {} has a test called {} already, at {}", test.place,
                                   test.model, test.name, first->second),
                       "rename one");
    test.text += test.place;
  }
}

}  // namespace

Error unknown_name(const std::string& place, const std::string& problem, const std::string& name,
                   const Strings& known) {
  const auto meant = std::ranges::find_if(
      known, [&](const std::string& other) { return is_near_miss(lower(name), lower(other)); });
  if (meant != known.end())
    return Error(problem, std::format("did you mean {}?", *meant)).at(place);
  return Error(problem, known.empty() ? "" : "use one of " + shortened(join(known), 300)).at(place);
}

bool is_yaml_file(const fs::path& path) {
  return std::ranges::contains(Strings{".yml", ".yaml"}, lower(path.extension().string()));
}

std::vector<UnitTest> tests_in(const TestFolder& folder, const fs::path& path,
                               const std::string& bytes) {
  std::vector<UnitTest> tests;
  add_tests_of(folder, files_below(folder.path), path, bytes, tests);
  return tests;
}

std::vector<UnitTest> read_unit_tests(const TestFolder& folder) {
  if (!folder.path.empty() && folder.path != folder.root / "tests" &&
      !fs::is_directory(folder.path))
    throw Error(Exit::Usage,
                std::format("tests.path names {}, which is no folder, so no test would run",
                            folder.path.string()),
                "correct it in reble.yml, or make the folder");
  std::vector<UnitTest> tests;
  const std::vector<fs::path> files = files_below(folder.path);
  for (const fs::path& path : files) {
    if (is_yaml_file(path)) add_tests_of(folder, files, path, read_yaml_bytes(path), tests);
  }
  refuse_repeated_names(tests);
  return tests;
}

}  // namespace reble
