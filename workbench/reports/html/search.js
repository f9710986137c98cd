for (const list of document.querySelectorAll(".cases")) {
  const [words, outcome] = list.querySelectorAll("input, select");
  const rows = [...list.querySelectorAll("tbody tr")];
  const texts = rows.map((row) => row.textContent.toLowerCase());
  const show = () => {
    const wanted = words.value.toLowerCase().split(/\s+/);
    let found = 0;
    rows.forEach((row, at) => {
      const kind = !outcome.value || outcome.value.split(" ").includes(row.className);
      row.hidden = !(kind && wanted.every((word) => texts[at].includes(word)));
      found += !row.hidden;
    });
    list.querySelector("output").value = `${found.toLocaleString("en")} of ${rows.length.toLocaleString("en")} shown`;
  };
  words.addEventListener("input", show);
  outcome.addEventListener("input", show);
  show();
}
