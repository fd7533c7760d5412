#include <format>

#include "cli/render.h"

namespace reble {

std::string render_explanation(const Json& data, const Style& style) {
  const std::string model = shown(data.at("model"));
  const auto remark = [](const Json& entry) {
    std::string text = std::format("  {}: {}\n", shown(entry.at("place")), shown(entry.at("what")));
    if (const Json& advice = member(entry, "advice"); !advice.is_null())
      text += std::format("    hint: {}\n", shown(advice));
    return text;
  };
  if (data.at("mode") == "step")
    return std::format("{} has memory, so each build takes a step from the last\n", model);
  if (data.at("mode") == "full")
    return std::format("{} is built {}\n{}", model, style.red("in full"),
                       remark(data.at("obstacle")));
  std::string text =
      std::format("{} can be {}\n", model, style.green("maintained from its inputs' changes"));
  for (const Json& rule : data.at("rules")) text += remark(rule);
  if (!data.at("whole").is_null()) {
    text += "but this is computed over all rows whenever they change:\n" + remark(data.at("whole"));
  } else if (data.at("rules").empty()) {
    text += "  only the changed rows go through its query\n";
  }
  if (data.at("incremental") == "never")
    return text + "incremental is never, so it is built in full\n";
  if (data.at("incremental") == "always") return text;
  return text +
         (data.at("is_small") == true
              ? "incremental is auto, so it is built in full while it is this small\n"
              : "incremental is auto, so it is built in full whenever that would cost less\n");
}

}  // namespace reble
