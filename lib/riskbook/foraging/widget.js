// Shows what Python sends, and at each tick of the clock tells it which key is down.
const ARROWS = { ArrowLeft: "left", ArrowRight: "right", ArrowDown: "down", ArrowUp: "up" };

function render({ model, el }) {
  el.innerHTML = `<div class="foraging-play" tabindex="0" role="application"
    aria-label="The foraging game" data-lm-suppress-shortcuts="true" style="max-width: 480px">
    <div></div><p></p><p role="status"></p></div>`;
  const board = el.firstChild;
  const [picture, status, hint] = board.children;
  let held = [], tapped = null, clock = null, awaited = false;

  function draw() {
    const frame = model.get("frame");
    picture.innerHTML = frame.picture;
    status.textContent = frame.status;
    hint.textContent = clock ? "Steer with the arrow keys. The space bar pauses."
      : frame.over ? "Press the space bar to set up the next episode."
      : "Click the board, then press the space bar to go.";
  }

  function tick() {
    // A busy kernel slows the game down, instead of receiving a burst of old keys.
    if (awaited) return;
    awaited = true;
    model.send(held.at(-1) ?? tapped ?? "stay");
    tapped = null;
  }

  function run(on) {
    clearInterval(clock);
    clock = on ? setInterval(tick, model.get("frame").milliseconds) : null;
    tapped = null;
    draw();
  }

  function update() {
    awaited = false;
    model.get("frame").over ? run(false) : draw();
  }

  board.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (!arrow && event.key !== " ") return;
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat) return;
    if (arrow) held.push((tapped = arrow));
    else if (model.get("frame").over) model.send("space");
    else run(!clock);
  });
  board.addEventListener("keyup", (event) => {
    held = held.filter((arrow) => arrow !== ARROWS[event.key]);
  });
  board.addEventListener("mousedown", (event) => {
    // The picture under the pointer is redrawn, which would hand the focus to the notebook.
    event.preventDefault();
    event.stopPropagation();
    board.focus();
  });
  board.addEventListener("blur", () => {
    held = [];
    run(false);
  });
  model.on("change:frame", update);
  draw();
  return () => {
    clearInterval(clock);
    model.off("change:frame", update);
  };
}

export default { render };
