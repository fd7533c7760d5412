#include "library/reble.h"

int main(int argc, char** argv) {
  std::vector<std::string> words{"mcp"};
  words.insert(words.end(), argv + 1, argv + argc);
  return reble::library::run_reble(words);
}
