// Shows only the bugs that have every word in the filter box.
const filter = document.getElementById("filter");
if (filter) {
  const [input, shown] = filter.children;
  const bugs = [...document.querySelectorAll(".bug")];
  let texts;
  filter.hidden = false;
  input.addEventListener("input", () => {
    texts ??= bugs.map((bug) => {
      const parts = bug.querySelectorAll(".state, .what, .headline, li, dd");
      // Source code is left out, or `new` would find every bug near that keyword.
      const text = (part) => (part.matches("li") ? part.firstChild : part).textContent;
      return [...parts].map(text).join(" ").toLowerCase();
    });
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    bugs.forEach((bug, index) => {
      bug.hidden = !words.every((word) => texts[index].includes(word));
    });
    const count = bugs.filter((bug) => !bug.hidden).length;
    shown.textContent = words.length ? `${count} of ${bugs.length} shown` : "";
  });
}
