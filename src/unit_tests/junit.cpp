#include "unit_tests/junit.h"

#include <pugixml.hpp>

#include <format>
#include <ranges>
#include <sstream>

#include "base/printable.h"

namespace reble {
namespace {

// XML has no way to write control characters, or these two.
std::string xml_text(std::string_view text) {
  return replace_all(replace_all(printable(text, "\n"), "\xEF\xBF\xBE", "\\ufffe"), "\xEF\xBF\xBF",
                     "\\uffff");
}

std::string seconds_of(int64_t ms) { return std::format("{}.{:03}", ms / 1000, ms % 1000); }

void add_counts(pugi::xml_node node, std::span<const UnitTestResult> results) {
  const auto count = [&](std::string_view status) {
    return std::ranges::count(results, status, &UnitTestResult::status);
  };
  int64_t ms = 0;
  for (const UnitTestResult& result : results) ms += result.duration_ms;
  node.append_attribute("tests") = results.size();
  node.append_attribute("failures") = count("failed");
  node.append_attribute("errors") = count("error");
  node.append_attribute("skipped") = count("skipped");
  node.append_attribute("time") = seconds_of(ms).c_str();
}

void add_case(pugi::xml_node suite, const UnitTestResult& result) {
  pugi::xml_node test = suite.append_child("testcase");
  test.append_attribute("name") = xml_text(result.name).c_str();
  test.append_attribute("classname") =
      xml_text(result.model.empty() ? result.file : result.model).c_str();
  test.append_attribute("file") = xml_text(result.file).c_str();
  test.append_attribute("time") = seconds_of(result.duration_ms).c_str();
  if (result.is_skipped) test.append_child("skipped");
  if (!result.blocks()) return;
  pugi::xml_node fault = test.append_child(result.error ? "error" : "failure");
  fault.append_attribute("message") = xml_text(split(result.problem(), '\n').front()).c_str();
  Strings lines{result.error ? result.problem() : result.place + ": " + result.problem()};
  for (const Json& row : result.missing) lines.push_back("- " + dump_json(row));
  for (const Json& row : result.unexpected) lines.push_back("+ " + dump_json(row));
  fault.text() = xml_text(join(lines, "\n")).c_str();
}

}  // namespace

std::string junit_xml(const UnitTestResults& results) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  declaration.append_attribute("version") = "1.0";
  declaration.append_attribute("encoding") = "UTF-8";
  pugi::xml_node root = document.append_child("testsuites");
  root.append_attribute("name") = "reble";
  add_counts(root, results);
  const auto in_one_file = [](const UnitTestResult& one, const UnitTestResult& next) {
    return one.file == next.file;
  };
  for (const auto& of_file : results | std::views::chunk_by(in_one_file)) {
    pugi::xml_node suite = root.append_child("testsuite");
    suite.append_attribute("name") = xml_text(of_file.front().file).c_str();
    add_counts(suite, of_file);
    for (const UnitTestResult& result : of_file) add_case(suite, result);
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace reble
