/** The URL of one of the server's routes. It is relative to this file, so a proxy can add a path prefix. */
export const address = (route) => new URL(`../${route}`, import.meta.url).href;
