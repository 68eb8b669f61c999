#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace ctl {

// With escapes for all that could command a terminal, break a line or reorder the text.
std::string harmless(std::string_view text);

// To standard output. Throws if it cannot be written.
void print(std::string_view bytes);
// One harmless line, to standard error.
void warn(std::string_view text);

// On standard error: a line that a terminal redraws and then erases, or else a line a second.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(std::string_view text);

 private:
  bool redraws_;
  std::size_t drawn_width_ = 0;
  std::chrono::steady_clock::time_point next_line_at_;
};

// Harmless cells, aligned by their width on a terminal.
class Table {
 public:
  void add(std::vector<std::string> row);
  void align_right(std::size_t column);
  std::string text() const;
  // Also forgets the rows, but not their widths, so that later ones line up unless they are wider.
  std::string take_text();

 private:
  struct Column {
    std::size_t width = 0;
    bool is_right_aligned = false;
  };

  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace ctl
