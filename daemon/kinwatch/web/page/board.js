// Asks for the open alarms once a second. Whatever comes is set as text, never as markup.

const POLL_MS = 1000;
const TIMEOUT_MS = 4000;
const STALE_MS = 5000;
const SETTLE_MS = 1000; // a tap on a button that has just moved or changed was meant for another

const element = (id) => document.getElementById(id);
const cards = new Map(); // by alarm id
let view = null; // the last answer
let heardMs = Date.now(); // the wall clock, which goes on while a phone sleeps
let needsLogin = false;
let isExpected = false; // someone logged in, and has not chosen to log out
let asked = 0;
let ward = new URLSearchParams(location.search).get("ward") ?? "";

async function call(route, body) {
  const post = body && { method: "POST", headers: { "X-Kinwatch": "board" }, body: JSON.stringify(body) };
  try {
    const response = await fetch(`api/${route}`, { signal: AbortSignal.timeout(TIMEOUT_MS), ...post });
    return { status: response.status, ...(await response.json()) };
  } catch {
    return { status: 0, error: "kinwatch cannot be reached." };
  }
}

async function refresh() {
  const turn = ++asked;
  const answer = await call("alarms");
  if (turn !== asked) return; // a later one has overtaken it
  if (answer.status === 200 || answer.status === 401) {
    needsLogin = answer.status === 401;
    view = needsLogin ? null : answer;
    isExpected ||= !needsLogin;
    heardMs = Date.now();
  }
  show();
}

// Only a change is written, or a screen reader would repeat it each second.
function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function age(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

function show() {
  const isStale = Math.abs(Date.now() - heardMs) > STALE_MS;
  const since = new Date(heardMs).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  let warning = "";
  if (isStale) warning = `NOT LIVE. No answer from kinwatch since ${since}. New alarms will not show here.`;
  else if (view && !view.connected) warning = "NOT WATCHING. kinwatch has lost its broker, and hears no sensor.";
  else if (needsLogin && isExpected) warning = "NOT LIVE. This login has ended. Log in again to see alarms.";
  write(element("warning"), warning);
  element("warning").hidden = !warning;
  document.body.classList.toggle("stale", isStale);
  element("login").hidden = !needsLogin;
  element("board").hidden = element("log-out").hidden = !view;
  write(element("log-out"), view ? `Log out ${view.login}` : "");

  const wards = view?.wards ?? [];
  const chosen = wards.includes(ward) ? ward : ""; // a ward that was renamed must not look quiet
  showWards(wards, chosen);
  const all = view?.alarms ?? [];
  const shown = all.filter((alarm) => !chosen || !alarm.ward || alarm.ward === chosen);
  const isUnanswered = (alarm) => alarm.is_urgent && alarm.state === "raised";
  const unanswered = shown.filter(isUnanswered).length;
  const elsewhere = all.filter(isUnanswered).length - unanswered;
  const count = `${shown.length || "No"} open alarm${shown.length === 1 ? "" : "s"}.`;
  const others = elsewhere ? ` ${elsewhere} unanswered in other wards.` : "";
  write(element("summary"), warning ? "There may be alarms that are not shown." : count + others);
  showCards(shown, isStale);
  const prefix = warning ? "NOT LIVE: " : needsLogin ? "Logged out: " : unanswered ? `(${unanswered}) ` : "";
  document.title = `${prefix}kinwatch`;
}

function showWards(wards, chosen) {
  const select = element("ward");
  const values = ["", ...wards];
  select.hidden = !wards.length;
  if (values.join("\n") !== [...select.options].map((option) => option.value).join("\n")) {
    select.replaceChildren(...values.map((value) => new Option(value || "All wards", value)));
    select.value = chosen;
  }
}

function showCards(alarms, isStale) {
  const list = element("alarms");
  const ids = new Set(alarms.map((alarm) => alarm.id));
  for (const [id, card] of cards) {
    if (!ids.has(id)) {
      card.node.remove();
      cards.delete(id);
    }
  }
  let next = list.firstElementChild;
  for (const alarm of alarms) {
    const { node } = fill(cards.get(alarm.id) ?? newCard(alarm.id), alarm);
    if (node === next) next = next.nextElementSibling;
    else list.insertBefore(node, next);
  }
  // All are measured before any is changed, so that the page is laid out once.
  const places = [...cards.values()].map((card) => [card, `${card.alarm.state} ${card.button.offsetTop}`]);
  for (const [card, place] of places) {
    if (place !== card.place) Object.assign(card, { place, movedMs: performance.now() });
    card.button.disabled = isStale || card.isBusy || performance.now() - card.movedMs < SETTLE_MS;
  }
}

function newCard(id) {
  const node = element("card").content.firstElementChild.cloneNode(true);
  const card = { node, button: node.querySelector("button"), isBusy: false };
  card.button.addEventListener("click", () => answer(card));
  cards.set(id, card);
  return card;
}

function fill(card, alarm) {
  const isRaised = alarm.state === "raised";
  const state = isRaised ? "raised" : `taken${alarm.by ? ` by ${alarm.by}` : ""}`;
  card.alarm = alarm;
  card.node.className = `${alarm.severity} ${alarm.state}`;
  write(card.node.querySelector(".status"), `${alarm.severity}, ${state} ${age(alarm.age_s)}`);
  for (const key of ["title", "location", "reason"]) write(card.node.querySelector(`.${key}`), alarm[key] ?? "");
  write(card.button, isRaised ? "Acknowledge" : "Resolve");
  return card;
}

async function answer(card) {
  const { id, resident, state, title } = card.alarm;
  const action = state === "raised" ? "acknowledge" : "resolve";
  if (action === "resolve" && !confirm(`${title}\n\nIs this over? Nobody will be called about it again.`)) return;
  card.isBusy = card.button.disabled = true;
  const { error } = await call("answer", { action, resident, id });
  report(error && `${title}: your answer may not have arrived. ${error}`);
  await refresh();
  card.isBusy = false;
}

function report(failure) {
  write(element("failure"), failure ?? "");
  element("failure").hidden = !failure;
}

element("login").addEventListener("submit", async (event) => {
  event.preventDefault();
  const { error } = await call("login", Object.fromEntries(new FormData(event.target)));
  write(element("refusal"), error ?? "");
  if (!error) event.target.reset();
  await refresh();
});

element("log-out").addEventListener("click", async () => {
  const { error } = await call("logout", {});
  isExpected = Boolean(error);
  report(error && `You are still logged in. ${error}`);
  await refresh();
});

element("ward").addEventListener("change", (event) => {
  ward = event.target.value;
  history.replaceState(null, "", ward ? `?${new URLSearchParams({ ward })}` : location.pathname);
  show();
});

document.addEventListener("visibilitychange", show);
setInterval(show, POLL_MS / 2);
for (;;) {
  await refresh();
  await new Promise((resume) => setTimeout(resume, POLL_MS));
}
