// Requests to the server. Changes are sent one at a time, in the order that they were made.

export async function get(name, query = {}) {
  return answer(await fetch(`/api/${name}?${new URLSearchParams(query)}`));
}

export async function post(name, body) {
  const headers = { "Content-Type": "application/json" };
  // With keepalive, a change still arrives if its tab is closed.
  const options = { method: "POST", headers, body: JSON.stringify(body), keepalive: true };
  return answer(await fetch(`/api/${name}`, options));
}

async function answer(response) {
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

export class Queue {
  waiting = 0;
  #last = Promise.resolve();

  add(task) {
    this.waiting += 1;
    const done = this.#last.then(task).finally(() => (this.waiting -= 1));
    this.#last = done.catch(() => {});
    return done;
  }
}
