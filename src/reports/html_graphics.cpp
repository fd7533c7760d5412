#include <cmath>
#include <format>
#include <limits>
#include <ranges>

#include "base/printable.h"
#include "base/text.h"
#include "reports/html_parts.h"

namespace reble {
namespace {

constexpr int kNodeWidth = 172;
constexpr int kNodeHeight = 38;
constexpr int kColumnStep = kNodeWidth + 56;
constexpr int kRowStep = kNodeHeight + 10;

struct PlacedNode {
  const Json* node = nullptr;
  std::vector<size_t> parents;
  int column = 0;
  int row = 0;
};

// Each column is ordered by where its nodes' parents are, which keeps most edges from crossing.
std::vector<PlacedNode> place_nodes(const Json& graph) {
  std::vector<PlacedNode> nodes;
  std::map<std::string, size_t> index;
  for (const Json& node : graph.at("nodes")) {
    PlacedNode placed{&node};
    for (const Json& parent : node.at("reads")) {
      placed.parents.push_back(index.at(parent));
      placed.column = std::max(placed.column, nodes[placed.parents.back()].column + 1);
    }
    index[node.at("name")] = nodes.size();
    nodes.push_back(std::move(placed));
  }
  // A source goes just before its first reader, or its edge would seem to end at a node between.
  std::map<size_t, int> first_reader;
  for (const PlacedNode& node : nodes) {
    for (const size_t parent : node.parents) {
      int& first = first_reader.try_emplace(parent, node.column).first->second;
      first = std::min(first, node.column);
    }
  }
  for (const auto& [parent, column] : first_reader) {
    if (nodes[parent].parents.empty()) nodes[parent].column = column - 1;
  }
  std::map<int, std::vector<PlacedNode*>> columns;
  for (PlacedNode& node : nodes) columns[node.column].push_back(&node);
  for (auto& [number, column] : columns) {
    std::ranges::stable_sort(column, {}, [&](const PlacedNode* node) {
      if (node->parents.empty()) return std::numeric_limits<double>::max();
      double sum = 0;
      for (const size_t parent : node->parents) sum += nodes[parent].row;
      return sum / static_cast<double>(node->parents.size());
    });
    for (const auto& [row, node] : std::views::enumerate(column)) node->row = static_cast<int>(row);
  }
  return nodes;
}

double tallest(const Json& bins) {
  double most = 1;
  for (const Json& bin : bins)
    most = std::max({most, bin.at("before").get<double>(), bin.at("after").get<double>()});
  return most;
}

std::string histogram(const Json& bins) {
  constexpr int kStep = 18;
  constexpr int kHeight = 72;
  const double most = tallest(bins);
  const auto width = static_cast<int>(bins.size()) * kStep;
  std::string svg = std::format(R"(<svg width="{}" height="{}" role="img">)", width, kHeight + 16);
  int x = 0;
  for (const Json& bin : bins) {
    const auto bar = [&](const char* side, const char* style, int offset) {
      // A single row still shows.
      const auto height = static_cast<int>(std::ceil(bin.at(side).get<double>() / most * kHeight));
      return std::format(R"(<path class="{}" d="M{} {}v-{}h7v{}z"/>)", style, x + offset, kHeight,
                         height, height);
    };
    svg += std::format("<g><title>{}: {} → {}</title>{}{}</g>", html_text(shown(bin.at("label"))),
                       with_commas(bin.at("before")), with_commas(bin.at("after")),
                       bar("before", "was", 0), bar("after", "now", 7));
    x += kStep;
  }
  const auto label = [&](const Json& bin, int at, const char* anchor) {
    return std::format(R"(<text class="axis" x="{}" y="{}" text-anchor="{}">{}</text>)", at,
                       kHeight + 13, anchor, html_text(shown(bin.at("label"))));
  };
  return svg + label(bins.front(), 0, "start") +
         label(bins[bins.size() / 2], (static_cast<int>(bins.size() / 2) * kStep) + 7, "middle") +
         label(bins.back(), width, "end") + "</svg>";
}

std::string value_bars(const Json& bins) {
  const double most = tallest(bins);
  std::string html = R"(<table class="bars">)";
  for (const Json& bin : bins) {
    html += std::format(
        R"(<tr><td><code>{}</code><td class="track"><span class="bar was" style="width:{:.1f}%"></span>)"
        R"(<span class="bar" style="width:{:.1f}%"></span><td class="dim">{} → {})",
        html_text(shown(bin.at("label")), 24), bin.at("before").get<double>() / most * 100,
        bin.at("after").get<double>() / most * 100, with_commas(bin.at("before")),
        with_commas(bin.at("after")));
  }
  return html + "</table>";
}

}  // namespace

std::string lineage_svg(const Json& graph) {
  const std::vector<PlacedNode> nodes = place_nodes(graph);
  std::string edges;
  std::string boxes;
  int width = 0;
  int height = 0;
  for (const auto& [node, parents, column, row] : nodes) {
    const int x = (column * kColumnStep) + 1;
    const int y = (row * kRowStep) + 1;
    width = std::max(width, x + kNodeWidth + 1);
    height = std::max(height, y + kNodeHeight + 1);
    for (const size_t parent : parents) {
      const int from_x = (nodes[parent].column * kColumnStep) + kNodeWidth + 1;
      const int from_y = (nodes[parent].row * kRowStep) + (kNodeHeight / 2) + 1;
      edges += std::format("M{0} {1}C{2} {1} {2} {4} {3} {4}", from_x, from_y, (from_x + x) / 2, x,
                           y + (kNodeHeight / 2));
    }
    const std::string name = shown(node->at("name"));
    boxes += std::format(
        R"svg(<g class="node {0}" transform="translate({1} {2})"><title>{3}</title><rect width="{4}" height="{5}" rx="6"/>)svg"
        R"(<text x="10" y="16">{6}</text><text class="axis" x="10" y="30">{0}</text></g>)",
        html_text(shown(node->at("role"))), x, y, html_text(name), kNodeWidth, kNodeHeight,
        html_text(name, 23));
  }
  return std::format(
      R"(<svg width="{}" height="{}" role="img" aria-label="Lineage"><path class="edge" d="{}"/>{}</svg>)",
      width, height, edges, boxes);
}

std::string distribution_chart(const Json& distribution) {
  const Json& bins = distribution.at("bins");
  return std::format("<figure><figcaption>{}</figcaption>{}</figure>",
                     html_text(shown(distribution.at("column")), 40),
                     distribution.at("ordered") == true ? histogram(bins) : value_bars(bins));
}

}  // namespace reble
