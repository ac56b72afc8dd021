// The HTTP client. The bearer token is kept in sessionStorage, so it is scoped to this tab.

export const tokenStore = {
  get: () => sessionStorage.getItem("token"),
  set: (secret) => sessionStorage.setItem("token", secret),
  clear: () => sessionStorage.removeItem("token"),
};

// The server's messages name form fields in backticks; the pages show these labels instead.
const LABELS_BY_FIELD = { add: "Add", cutoff: "Cut-off", force: "Force", lead: "Lead", rate: "Rate (Hz)", replace: "Replace", units: "Units" };
const UNREACHABLE_MESSAGE = "The server is unreachable.";
const GATEWAY_STATUSES = [502, 503, 504]; // from a reverse proxy, unless the body is the API's error

export const replaceFieldNames = (message) => message.replace(/`(\w+)`/g, (_, name) => `“${LABELS_BY_FIELD[name] ?? name}”`);

/** A failed request. `status` is 0 if no response arrived. */
export class RequestError extends Error {
  constructor(message, status) {
    super(replaceFieldNames(message));
    this.status = status;
    this.isTransient = status === 0 || status === 429 || status >= 500;
  }
}

/** Return `{ content, headers }`, with the body as JSON or as a Blob. Throw a RequestError on a failure. */
async function fetchContent(url, options) {
  let response;
  let content;
  try {
    response = await fetch(url, options);
    const isJson = response.status !== 204 && response.headers.get("Content-Type")?.includes("json");
    content = await (isJson ? response.json() : response.blob());
  } catch {
    throw new RequestError(UNREACHABLE_MESSAGE, 0);
  }
  if (response.ok) return { content, headers: response.headers };
  const fallbackMessage = GATEWAY_STATUSES.includes(response.status)
    ? UNREACHABLE_MESSAGE
    : `The server could not complete the request (HTTP ${response.status}).`;
  throw new RequestError(content.error?.message ?? fallbackMessage, response.status);
}

/** Send an API request. If the current token is rejected, dispatch `unauthorized` on the window. */
async function fetchAuthorized(method, path, body) {
  const token = tokenStore.get();
  const isJson = body && !(body instanceof FormData);
  const headers = { Authorization: `Bearer ${token}`, ...(isJson && { "Content-Type": "application/json" }) };
  try {
    return await fetchContent(`api/${path}`, { method, headers, body: isJson ? JSON.stringify(body) : body });
  } catch (error) {
    if (error.status === 401 && token === tokenStore.get()) dispatchEvent(new Event("unauthorized"));
    throw error;
  }
}

export const sendRequest = async (method, path, body) => (await fetchAuthorized(method, path, body)).content;

/** Append the non-empty values of `query` to `path`. */
export const appendQuery = (path, query = {}) =>
  `${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value || value === 0))}`;

export const getResource = (path, query) => sendRequest("GET", appendQuery(path, query));
export const getStaticResource = async (name) => (await fetchContent(`pages/${name}`)).content;

/** GET one page of a list whose length is in `X-Total-Count`. Return `{ items, total }`. */
export async function getPage(path, query) {
  const { content, headers } = await fetchAuthorized("GET", appendQuery(path, query));
  return { items: content, total: Number(headers.get("X-Total-Count")) };
}

/** POST `files` and the non-empty `fields` as multipart form data. */
export async function uploadFiles(path, fields, files) {
  const formData = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value instanceof File ? value.name : value) formData.append(name, value);
  }
  for (const file of files) formData.append("file", file);
  try {
    return await sendRequest("POST", path, formData);
  } catch (error) {
    if (error.status === 400 && files.every(({ name }) => /\.dat$/i.test(name))) {
      error.message += ` If this is a WFDB record, choose ${files[0].name.slice(0, -4)}.hea together with it.`;
    }
    throw error;
  }
}
