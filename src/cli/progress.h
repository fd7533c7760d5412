#pragma once

#include <memory>

#include "cli/terminal.h"

namespace indicators {
class ProgressBar;
}

namespace reble {

// Prints a line for each model as it ends. On a terminal, a bar below them shows what is running.
class Progress {
 public:
  Progress(Style style, bool show_bar);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void on_event(std::string_view event, const Json& fields);
  // Takes the bar away.
  void finish() const;

 private:
  void draw();

  Style style_;
  std::unique_ptr<indicators::ProgressBar> bar_;
  size_t total_ = 0;
  size_t done_ = 0;
  Strings running_;
};

}  // namespace reble
