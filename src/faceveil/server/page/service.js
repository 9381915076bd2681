// Calls to the service, and forms that show how their call went.

export const session = { takesPhotos: true };

export async function call(method, path, { query = {}, body, headers = {} } = {}) {
  const authorization = `Bearer ${sessionStorage.getItem("token")}`;
  const reply = await fetch(`v1/${path}?${new URLSearchParams(query)}`, {
    method, body, headers: { authorization, ...headers },
  });
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({ message: `the service answered ${reply.status}` }));
  throw new Error(problem.message);
}

export function report(form, text, tone = "") {
  const status = form.querySelector(".status");
  status.textContent = text.charAt(0).toUpperCase() + text.slice(1);
  status.className = `status ${tone}`;
}

export function onSubmit(form, work) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    report(form, "");
    try {
      const outcome = await work();
      if (outcome) report(form, outcome, "good");
    } catch (error) {
      report(form, error.message, "bad");
    } finally {
      form.ariaBusy = "false";
    }
  });
}
