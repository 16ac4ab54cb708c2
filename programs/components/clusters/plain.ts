import * as pulumi from "@pulumi/pulumi";

/** The value of a request's secret, which is known even in a preview. Mark whatever is made from it secret again. */
export function plainValue(secret: pulumi.Input<string>): Promise<string> {
  return new Promise((resolve) => pulumi.output(secret).apply(resolve));
}
