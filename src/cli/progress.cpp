#include "cli/progress.h"

#include <indicators/progress_bar.hpp>

#include <format>
#include <iostream>

#include "base/unicode.h"

namespace reble {
namespace {

constexpr size_t kLabelLength = 40;

std::string model_line(const Json& fields, const Style& style) {
  const std::string model = shown(fields.at("model"));
  const std::string reason = style.dim("- " + shown(fields.at("reason")));
  if (fields.at("status") == "error") return std::format("{}: {}", model, style.red("error"));
  if (fields.at("status") == "skipped") return std::format("{}: skipped {}", model, reason);
  return std::format(
      "{}: {} ({}, {}ms) {}", model,
      style.green(fields.at("mode") == "incremental" ? "ran incrementally" : "ran"),
      fields.at("rows_written") == 1 ? "1 row" : shown(fields.at("rows_written")) + " rows",
      shown(fields.at("duration_ms")), reason);
}

}  // namespace

Progress::Progress(Style style, bool show_bar) : style_(style) {
  namespace option = indicators::option;
  if (show_bar)
    bar_ =
        std::make_unique<indicators::ProgressBar>(option::BarWidth{20}, option::Stream{std::cerr});
}

Progress::~Progress() = default;

void Progress::on_event(std::string_view event, const Json& fields) {
  finish();
  if (event == "run.begin") total_ = fields.at("edited").size() + fields.at("downstream").size();
  if (event == "model.start") running_.push_back(shown(fields.at("model")));
  if (event == "model.progress")
    std::cerr << std::format("{}: {} of {} intervals\n", shown(fields.at("model")),
                             shown(fields.at("intervals_done")), shown(fields.at("intervals")));
  if (event == "table.begin") total_ = fields.at("tables");
  if (event == "copy.progress") {
    running_ = {"rows"};
    done_ = fields.at("rows_done");
    total_ = fields.at("rows");
  }
  if (event == "diff.table.begin" || event == "table.begin") running_ = {shown(fields.at("table"))};
  if (event == "model.end" || event.ends_with("table.end")) ++done_;
  if (event.ends_with("table.end")) running_.clear();
  if (event == "model.end") {
    std::erase(running_, shown(fields.at("model")));
    std::cout << model_line(fields, style_) << '\n' << std::flush;
  }
  if (event == "revision.end") {
    std::cout << std::format(
                     "{} - {}: {}\n", shown(fields.at("version")), shown(fields.at("description")),
                     style_.green(fields.at("direction") == "upgrade" ? "applied" : "rolled back"))
              << std::flush;
  }
  if (event == "lease.wait") std::cerr << "waiting for " << shown(fields.at("holder")) << '\n';
  draw();
}

void Progress::draw() {
  if (!bar_ || running_.empty()) return;
  // A promote's rebuild announces no total.
  const size_t total = std::max(total_, done_ + running_.size());
  const std::string label = std::format("{}/{} {}", done_, total, join(running_));
  bar_->set_option(indicators::option::PostfixText{std::string(utf8_prefix(label, kLabelLength))});
  bar_->set_progress(100 * done_ / total);
}

void Progress::finish() const {
  if (bar_) std::cerr << "\r\x1B[K" << std::flush;
}

}  // namespace reble
