#include "dbt/environment_values.h"

#include <format>
#include <functional>

namespace reble {
namespace {

// A shorter one, such as 1 or "on", is no secret, and is everywhere.
constexpr size_t kLeastHiddenBytes = 4;

std::string stand_in_for(const std::string& name) { return std::format("${{env:{}}}", name); }

bool is_within_word(const std::string& text, size_t edge) {
  return edge > 0 && edge < text.size() &&
         std::isalnum(static_cast<unsigned char>(text[edge - 1])) != 0 &&
         std::isalnum(static_cast<unsigned char>(text[edge])) != 0;
}

void change_strings(Json& node, const std::function<void(std::string&)>& change) {
  if (node.is_string()) change(node.get_ref<std::string&>());
  if (!node.is_structured()) return;
  for (Json& item : node) change_strings(item, change);
}

}  // namespace

Json without_values(Json entry, const Strings& names, const Environment& environment) {
  for (const std::string& name : names) {
    const std::string value = property(environment, name);
    const std::string stand_in = stand_in_for(name);
    if (value.size() < kLeastHiddenBytes) continue;
    change_strings(entry, [&](std::string& text) {
      for (size_t at = 0; (at = text.find(value, at)) != std::string::npos; ++at) {
        if (is_within_word(text, at) || is_within_word(text, at + value.size())) continue;
        text.replace(at, value.size(), stand_in);
        at += stand_in.size() - 1;
      }
    });
  }
  return entry;
}

Json with_values(Json entry, const Strings& names, const Environment& environment) {
  for (const std::string& name : names | std::views::reverse) {
    if (!environment.contains(name)) continue;
    change_strings(entry, [&](std::string& text) {
      text = replace_all(text, stand_in_for(name), environment.at(name));
    });
  }
  return entry;
}

}  // namespace reble
