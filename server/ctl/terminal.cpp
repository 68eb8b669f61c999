#include "server/ctl/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <clocale>
#include <cwchar>
#include <system_error>

#include "server/log.hpp"

namespace ctl {
namespace {

// Calls `visit` with each code point and its bytes. Requires: `text` is UTF-8.
void for_each_character(std::string_view text, auto visit) {
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    const int marks = std::countl_one(lead);
    const std::string_view bytes = text.substr(0, std::max(marks, 1));
    std::uint32_t point = lead & (0x7FU >> marks);
    for (const char c : bytes.substr(1)) point = point << 6U | (c & 0x3FU);
    visit(point, bytes);
    text.remove_prefix(bytes.size());
  }
}

// The C1 controls, the line and paragraph separators, and the marks of direction.
bool is_control(std::uint32_t point) {
  return (point >= 0x80 && point <= 0x9F) || point == 0x61C || point == 0x200E || point == 0x200F ||
         (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
}

std::size_t width_of(std::string_view text) {
  // The output is UTF-8, whatever the user's locale is.
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(unicode);
  std::size_t width = 0;
  for_each_character(text, [&](std::uint32_t point, std::string_view) {
    const int columns = wcwidth(static_cast<wchar_t>(point));
    width += columns < 0 ? 1 : columns;
  });
  uselocale(previous);
  return width;
}

}  // namespace

std::string harmless(std::string_view text) {
  std::string safe;
  for_each_character(server::log::printable(text),
                     [&](std::uint32_t point, std::string_view bytes) {
                       if (is_control(point)) {
                         safe += fmt::format("\\u{:04x}", point);
                       } else {
                         safe += bytes;
                       }
                     });
  return safe;
}

void print(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) < bytes.size() ||
      std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void warn(std::string_view text) { std::fprintf(stderr, "%s\n", harmless(text).c_str()); }

Progress::Progress() : redraws_(isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (drawn_width_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(drawn_width_), "");
}

void Progress::show(std::string_view text) {
  if (redraws_) {
    const std::string line = harmless(text);
    drawn_width_ = std::max(drawn_width_, width_of(line));
    std::fprintf(stderr, "\r%-*s", static_cast<int>(drawn_width_), line.c_str());
  } else if (const auto now = std::chrono::steady_clock::now(); now >= next_line_at_) {
    next_line_at_ = now + std::chrono::seconds{1};
    warn(text);
  }
}

void Table::add(std::vector<std::string> row) {
  columns_.resize(std::max(columns_.size(), row.size()));
  for (std::size_t index = 0; index < row.size(); ++index) {
    row[index] = harmless(row[index]);
    columns_[index].width = std::max(columns_[index].width, width_of(row[index]));
  }
  rows_.push_back(std::move(row));
}

void Table::align_right(std::size_t column) { columns_.at(column).is_right_aligned = true; }

std::string Table::text() const {
  std::string lines;
  for (const auto& row : rows_) {
    for (std::size_t index = 0; index < row.size(); ++index) {
      const auto [width, is_right_aligned] = columns_[index];
      const std::size_t padding = width - width_of(row[index]);
      lines.append(is_right_aligned ? padding : 0, ' ').append(row[index]);
      if (index + 1 < row.size()) lines.append(2 + (is_right_aligned ? 0 : padding), ' ');
    }
    lines += '\n';
  }
  return lines;
}

std::string Table::take_text() {
  std::string lines = text();
  rows_.clear();
  return lines;
}

}  // namespace ctl
