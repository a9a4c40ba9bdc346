// Every page works without this. It keeps a page fresh, and gives times as from now.

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const RETRY_MS = 3000;
const SILENCE_MS = 15000;
// Being shown a ballot counts as having had it, so a screen that nobody watches must stop asking.
const UNATTENDED_MS = 15 * 60 * 1000;
// Something else may have moved under a finger that was already on its way.
const SETTLE_MS = 700;

const relative = new Intl.RelativeTimeFormat("en");
const local = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const pulse = document.getElementById("pulse");
// Each live region as the server last sent it, before this script or the person changed anything.
const sent = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));
let stream, watchdog, retry, movedAt = -Infinity, touchedAt = Date.now();

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime), seconds = (at - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= 2 * size) ?? UNITS.at(-1);
    const fromNow = seconds <= 0 && seconds > -60 ? "just now" : relative.format(Math.trunc(seconds / size), unit);
    const text = "exact" in time.dataset ? local.format(at) : fromNow;
    if (time.textContent !== text) time.textContent = text;
    time.title ||= at.toLocaleString();
  }
}

function isInUse(region) {
  return [...region.querySelectorAll("textarea, input:not([type=hidden])")].some(
    (field) => field === document.activeElement || (/radio|checkbox/.test(field.type) ? field.checked : field.value),
  );
}

function warn(region) {
  if (region.querySelector(".stale")) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice yellow stale", role: "alert" });
  notice.textContent = "This has moved on while you wrote. Your text is kept; read the page again before you send it.";
  region.querySelector("form").prepend(notice);
}

function update(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  document.title = page.title;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const region = document.getElementById(fresh.id);
    if (!region || withoutText(sent.get(fresh.id)) === withoutText(fresh.innerHTML)) continue;
    if (isInUse(region)) {
      warn(region);
      continue;
    }
    sent.set(fresh.id, fresh.innerHTML);
    const controls = () => [...region.querySelectorAll("a, button, summary")];
    const nameOf = (control) => `${control.closest("[id]").id} ${control.href ?? control.textContent}`;
    const focused = controls().filter((control) => control === document.activeElement).map(nameOf)[0];
    const opened = [...region.querySelectorAll("details[open]")].map((details) => details.id);
    region.replaceChildren(...fresh.childNodes);
    for (const details of region.querySelectorAll("details")) details.open ||= opened.includes(details.id);
    controls().find((control) => nameOf(control) === focused)?.focus({ preventScroll: true });
    movedAt = performance.now();
  }
  showTimes();
}

// A refused form comes back with its text in it, which is no change on the server's side.
function withoutText(html) {
  return html.replace(/(<textarea[^>]*>)[^<]*/g, "$1").replace(/ open=""|(?<=step="any") value="[^"]*"/g, "");
}

function show(state, words) {
  if (pulse.className !== state) Object.assign(pulse, { className: state, textContent: words });
}

function stop() {
  stream?.close();
  stream = null;
  clearTimeout(watchdog);
  clearTimeout(retry);
}

function lost() {
  stop();
  show("red", "Offline");
  retry = setTimeout(listen, RETRY_MS);
}

function heard() {
  clearTimeout(watchdog);
  if (Date.now() - touchedAt > UNATTENDED_MS) {
    stop();
    show("grey", "Paused");
  } else {
    watchdog = setTimeout(lost, SILENCE_MS);
    show("green", "Live");
  }
}

function listen() {
  stop();
  if (document.hidden) return;
  stream = new EventSource(location.pathname + location.search);
  stream.addEventListener("page", (event) => (update(event.data), heard()));
  stream.addEventListener("same", heard);
  stream.addEventListener("signed-out", () => (stop(), show("red", "Signed out")));
  stream.addEventListener("error", lost);
}

function touched() {
  touchedAt = Date.now();
  if (pulse.className === "grey" && !stream) listen();
}

showTimes();
setInterval(showTimes, 1000);
if (new URLSearchParams(location.search).has("done")) history.replaceState(null, "", location.pathname);
if (sent.size) {
  listen();
  document.addEventListener("visibilitychange", () => ((touchedAt = Date.now()), listen()));
  for (const kind of ["pointermove", "pointerdown", "keydown", "scroll"]) addEventListener(kind, touched, { passive: true });
  // A form with a choice in it takes two steps, and needs no such care.
  document.addEventListener("submit", (event) => {
    const oneStep = event.target.closest("[data-live]") && !event.target.querySelector("textarea, [type=radio]");
    if (oneStep && performance.now() - movedAt < SETTLE_MS) event.preventDefault();
  });
}
