/** asc prints an error's stack, which would only hide the message. */
export function usageError(message: string): Error {
  const error = new Error(`sgen-gc: ${message}`);
  error.stack = error.message;
  return error;
}

export function unsupportedCompiler(): Error {
  return usageError("this version of AssemblyScript is not supported; use 0.28");
}
